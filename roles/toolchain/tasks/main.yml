---
- name: Publish the toolchain's environment
  ansible.builtin.set_fact:
    toolchain_variables: >-
      {{ __toolchain_defaults | combine(bootstrap_environment | default({}), toolchain_environment) }}

- name: Look for the toolchain
  ansible.builtin.stat:
    path: "{{ __toolchain_dir }}/.installed"
  register: __toolchain_installed

- name: Install the toolchain
  ansible.builtin.include_tasks: install.yml
  when: not __toolchain_installed.stat.exists
