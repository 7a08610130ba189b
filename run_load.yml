---
- name: Measure how much a server holds
  ansible.builtin.import_playbook: playbooks/run_load.yml
