---
- name: Measure bulk transfers
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: goodput
