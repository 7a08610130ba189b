---
- name: Install the analysis's libraries in the cache, unless they are beside Ansible
  ansible.builtin.pip:
    requirements: "{{ __analysis_requirements }}"
    virtualenv: "{{ __analysis_venv }}"
    virtualenv_command: "{{ ansible_playbook_python | quote }} -m venv"
    extra_args: --require-hashes
  register: __analysis_libraries
  when: not __analysis_beside_ansible
