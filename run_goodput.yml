---
- name: Measure bulk transfers
  ansible.builtin.import_playbook: playbooks/run_goodput.yml
