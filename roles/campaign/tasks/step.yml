---
- name: Find out whether the hosts already have what the step needs
  quiclab.testbed.provisioned:
    step: "{{ campaign_step }}"
  register: __campaign_provisioned
  when: campaign_step.builds is defined

- name: Provision the hosts, or take the facts from when they were
  ansible.builtin.include_tasks: "{{ 'provisioned' if __campaign_facts is all else 'provision' }}.yml"
  when: campaign_step.builds is defined
  vars:
    __campaign_facts: "{{ ansible_play_batch | map('extract', hostvars, ['__campaign_provisioned', 'facts']) }}"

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
