---
- name: Measure how much a server holds
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: load
