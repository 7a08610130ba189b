---
- name: Check the request, and plan it
  quiclab.testbed.plan:
    command: "{{ plan_command }}"
  register: __plan_made

- name: Publish the plan
  ansible.builtin.set_fact:
    plan_result: "{{ __plan_made.plan }}"
