---
- name: Install perf
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: "{{ perf_packages }}"

- name: Check perf
  ansible.builtin.import_tasks: check.yml
