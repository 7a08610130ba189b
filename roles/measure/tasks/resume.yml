---
- name: Fetch what the run left on the host
  ansible.builtin.import_role:
    name: quiclab.testbed.artifacts
    tasks_from: leftovers
  vars:
    artifacts_run: "{{ measure_plan.id }}"
    artifacts_output: "{{ measure_plan.output }}"

- name: Ask the analysis which trials are missing, or spoiled by the testbed
  ansible.builtin.include_role:
    name: quiclab.testbed.analysis
    tasks_from: call
    apply:
      delegate_to: localhost
      run_once: true
      vars:
        ansible_become: false
  vars:
    analysis_arguments: [pending, --, "{{ measure_plan.output }}"]
