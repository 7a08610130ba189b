---
- name: Fetch what the run wrote, if anything
  ansible.builtin.import_tasks: main.yml
