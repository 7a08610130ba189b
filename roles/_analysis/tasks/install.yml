---
- name: Install the analysis's libraries in the cache, unless Ansible's own Python has them
  ansible.builtin.pip:
    requirements: "{{ lookup('quiclab.testbed.directory', 'collection') }}/requirements/analysis.txt"
    virtualenv: "{{ __analysis_venv }}"
    virtualenv_command: "{{ ansible_playbook_python | quote }} -m venv"
    extra_args: --require-hashes
  vars:
    __analysis_venv: "{{ lookup('quiclab.testbed.directory', 'analysis_venv') }}"
  when: __analysis_venv | length > 0
