---
- name: Search for the first bad commit
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: bisect
    analysis_tasks: bisection
