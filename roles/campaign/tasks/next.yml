---
- name: Keep the step that was measured
  ansible.builtin.set_fact:
    campaign_step: "{{ campaign_plan }}"

- name: Ask for the next step
  ansible.builtin.import_tasks: ask.yml
