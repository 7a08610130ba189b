---
- name: Measure handshakes
  ansible.builtin.import_playbook: playbooks/run_pq.yml
