---
- name: Take the parts back from the hosts
  ansible.builtin.set_fact:
    nightly_parts: []

- name: Plan the second look
  when: __nightly_faults | length == 0
  block:
    - name: Analyse the night's runs, and find the suspect cells
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
        tasks_from: call
      vars:
        analysis_arguments: [night, --suspects, --, "{{ __nightly_plan.output }}"]

    - name: Plan to measure them again
      quiclab.testbed.night:
        state: repeated
        plan: "{{ __nightly_plan }}"
        suspects: "{{ analysis_answer.suspects }}"
      register: __nightly_again

    - name: Hand those parts to the hosts
      ansible.builtin.set_fact:
        nightly_parts: "{{ __nightly_again.parts }}"
  rescue:
    - name: Keep the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_fault: "{{ ansible_failed_result.msg | default('a task failed') | trim }}"
