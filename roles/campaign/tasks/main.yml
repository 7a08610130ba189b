---
- name: Begin with the planned step
  ansible.builtin.set_fact:
    campaign_step: "{{ campaign_plan }}"

- name: Take the step
  ansible.builtin.import_tasks: step.yml
