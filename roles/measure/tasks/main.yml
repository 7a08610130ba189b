---
- name: Record the hosts, and begin the run's directory
  ansible.builtin.import_tasks: begin.yml

# A host that is unreachable would end the playbook before its report. Here it fails the slice instead.
- name: Measure, and keep what was measured if that fails
  ignore_unreachable: true
  vars:
    artifacts_run: "{{ measure_plan.id }}"
    artifacts_output: "{{ measure_plan.output }}"
  block:
    - name: Measure the slices
      block:
        - name: Measure a slice
          ansible.builtin.include_tasks: slice.yml
          loop: "{{ __measure_begun.steps }}"
          loop_control:
            loop_var: __measure_step
            index_var: __measure_number
            label: "{{ __measure_number }}"

        - name: Remove the fetched data from the host
          ansible.builtin.import_role:
            name: quiclab.testbed.artifacts
            rolespec_validate: false
            tasks_from: remove
      rescue:
        - name: Note the fault
          ansible.builtin.import_tasks: note_fault.yml

        - name: Fetch the unfinished slice
          ansible.builtin.import_role:
            name: quiclab.testbed.artifacts
            rolespec_validate: false
            tasks_from: leftovers
          any_errors_fatal: false
      always:
        - name: Restore the settings, and release the host
          quiclab.testbed.tuning:
            state: released
            run: "{{ measure_plan.hold }}"
  rescue:
    - name: Note the fault
      ansible.builtin.import_tasks: note_fault.yml

# any_errors_fatal counts rescued hosts as failed, and Ansible would end the playbook here with exit code 0.
- name: Let the playbook go on to its report
  ansible.builtin.meta: clear_host_errors

- name: Complete the manifest  # noqa: run-once[task]
  quiclab.testbed.manifest:
    state: ended
    plan: "{{ measure_plan }}"
    errors: >-
      {{ __measure_hostvars | map(attribute='__measure_faults')
         | quiclab.testbed.merge_faults(ansible_play_hosts_all, __measure_stopped) }}
  run_once: true
