---
- name: Check a service's host, and change nothing on it
  ansible.builtin.include_tasks: service_host.yml
  when: __provision_is_spared

- name: Provision a host of the testbed
  ansible.builtin.import_tasks: testbed_host.yml
  when: not __provision_is_spared

- name: Note that a service needs no certificates
  ansible.builtin.set_fact:
    certs_directories: {}  # noqa: var-naming[no-role-prefix]
  when: __provision_for_a_service
