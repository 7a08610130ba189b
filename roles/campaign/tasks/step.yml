---
- name: Provision
  ansible.builtin.include_role:
    name: quiclab.testbed.provision
  vars:
    provision_plan: "{{ campaign_step }}"
  when: campaign_step.builds is defined

- name: Measure
  ansible.builtin.include_role:
    name: quiclab.testbed.measure
  loop: "{{ campaign_step.parts }}"
  loop_control:
    loop_var: measure_plan
    label: "{{ measure_plan.output }}"

- name: Go on, unless that step was the last
  ansible.builtin.include_tasks: go_on.yml
  when: campaign_step.question | length > 0
