---
- name: Ask for the next step
  ansible.builtin.import_tasks: ask.yml

- name: Take the next step
  ansible.builtin.include_tasks: step.yml
