---
- name: Prepare the sources of {{ __build.name }}
  ansible.builtin.import_tasks: prepare.yml

- name: Run the checks of {{ __build.name }}
  quiclab.testbed.commands:
    what: "Checking {{ __build.name }}"
    commands: "{{ __build.checks }}"
    chdir: "{{ __build.work }}"
  environment: "{{ __build_environment }}"

- name: Record the passed checks of {{ __build.name }}
  ansible.builtin.copy:
    content: ""
    dest: "{{ __build_checked }}"
    mode: "0644"
  delegate_to: localhost
  become: false
