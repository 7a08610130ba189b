---
- name: Test a stack of your own against the contract
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: check_stack
