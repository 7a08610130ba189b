---
- name: Run a preset or an experiment file
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: experiment
