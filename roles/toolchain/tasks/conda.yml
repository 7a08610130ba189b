---
- name: Install conda packages
  ansible.builtin.command:
    argv:
      - "{{ __toolchain_dir }}/python/bin/python"
      - "-"
      - "{{ toolchain_conda_prefix }}"
      - "{{ toolchain_conda_channel }}"
      - "{{ toolchain_conda_packages | to_json }}"
    stdin: "{{ lookup('ansible.builtin.file', 'install_conda.py') }}"
  environment: "{{ toolchain_variables }}"
  changed_when: true
