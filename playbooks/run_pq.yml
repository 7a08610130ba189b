---
- name: Measure handshakes
  ansible.builtin.import_playbook: common/run.yml
  vars:
    plan_command: pq
