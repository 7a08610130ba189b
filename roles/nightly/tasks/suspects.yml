---
- name: Take the parts back from the hosts
  ansible.builtin.set_fact:
    nightly_parts: []

- name: Plan to measure the suspect cells again
  when: __nightly_faults | length == 0
  block:
    - name: Ask the campaign for its next step
      ansible.builtin.include_role:
        name: quiclab.testbed.campaign
        tasks_from: next
      vars:
        campaign_plan: "{{ __nightly_plan }}"

    - name: Hand those parts to the hosts
      ansible.builtin.set_fact:
        nightly_parts: "{{ campaign_step.parts }}"
  rescue:
    - name: Keep the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_fault: "{{ ansible_failed_result.msg | default('a task failed') | trim }}"
