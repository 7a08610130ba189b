---
- name: Measure a change's head beside its base, and judge the change
  ansible.builtin.import_playbook: common/night.yml
  vars:
    plan_command: change
