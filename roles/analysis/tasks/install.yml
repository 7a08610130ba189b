---
- name: Look for the analysis's libraries beside Ansible
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - -c
      - import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))
      - pandas
      - ruptures
      - scipy
      - seaborn
  register: __analysis_libraries
  changed_when: false
  failed_when: __analysis_libraries.rc not in [0, 1]

- name: Install them in the cache
  ansible.builtin.pip:
    requirements: "{{ __analysis_requirements }}"
    virtualenv: "{{ __analysis_venv }}"
    virtualenv_command: "{{ ansible_playbook_python | quote }} -m venv"
    extra_args: --require-hashes
  when: __analysis_libraries.rc != 0
