---
- name: Analyse the runs so far
  ansible.builtin.include_role:
    name: quiclab.testbed.analysis
    rolespec_validate: false
    tasks_from: call
    apply:
      delegate_to: localhost
      run_once: true
      vars:
        ansible_become: false
  vars:
    analysis_arguments: "{{ campaign_step.question }}"

- name: Plan the next step  # noqa: run-once[task]
  quiclab.testbed.next_step:
    step: "{{ campaign_step }}"
    answer: "{{ analysis_answer }}"
  register: __campaign_next
  run_once: true

- name: Keep the next step
  ansible.builtin.set_fact:
    campaign_step: "{{ __campaign_next.step }}"
