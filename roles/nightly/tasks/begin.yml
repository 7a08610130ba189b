---
# A broken night must reach its verdict and its notification, so no fault may end the playbook.
- name: Prepare the night
  block:
    - name: Stop at a source that cannot be had
      ansible.builtin.fail:
        msg: "{{ __nightly_plan.error }}"
      when: __nightly_plan.error is not none

    - name: Provide the analysis's libraries
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
        tasks_from: install

    - name: Bring the embedded lab up
      ansible.builtin.include_role:
        name: quiclab.testbed.lab
      when: __nightly_plan.embedded_lab

    - name: Hand the parts to the hosts
      ansible.builtin.set_fact:
        nightly_parts: "{{ __nightly_plan.parts }}"
  rescue:
    - name: Keep the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_fault: "{{ ansible_failed_result.msg | default('a task failed') | trim }}"
