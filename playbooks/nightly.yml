---
- name: Measure the candidate beside the baseline, and judge the night
  ansible.builtin.import_playbook: common/night.yml
  vars:
    plan_command: nightly
