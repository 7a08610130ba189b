---
# This role takes the hold on the host, and the playbook must release it.
- name: Check a service's host, and change nothing on it
  ansible.builtin.include_tasks: service_host.yml
  when: __provision_is_service_host

- name: Provision
  ansible.builtin.import_tasks: testbed_host.yml
  when: not __provision_is_service_host

- name: Check perf before anything is compiled
  when: plan_step.perf and not ansible_check_mode and not __provision_is_middle
  tags: [packages]
  block:
    - name: Check that perf sees user and kernel code
      quiclab.testbed.host_info:
        perf: true
      register: __provision_perf

    - name: Record the program and the event for profiles
      ansible.builtin.set_fact:
        perf_tool: "{{ __provision_perf.host.perf | combine({'keep_data': perf_keep_data | bool}) }}"

- name: Build
  ansible.builtin.import_tasks: build.yml
  when: not __provision_is_service_host
  tags: [builds]

- name: List the browsers among the builds, so that the manifest has their versions
  ansible.builtin.set_fact:
    build_installed: "{{ build_installed | default({}) | combine({item.key: __provision_entry}) }}"
  vars:
    __provision_entry: {prefix: "/opt/quiclab/browsers/{{ item.value }}", broken: null}
  loop: "{{ __provision_browsers | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Record that a service and a middle host need no certificates, and may have no builds
  ansible.builtin.set_fact:
    certs_directories: {}
    build_installed: "{{ build_installed | default({}) }}"
  when: plan_step.spares_server or __provision_is_middle
