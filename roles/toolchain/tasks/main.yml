---
- name: Publish the toolchain's environment
  ansible.builtin.import_tasks: environment.yml

- name: Look for the toolchain
  ansible.builtin.stat:
    path: "{{ __toolchain_dir }}/.installed"
  register: __toolchain_installed

- name: Install the toolchain
  ansible.builtin.include_tasks: install.yml
  when: not __toolchain_installed.stat.exists
