---
- name: Describe the hosts, and create the run's directory
  ansible.builtin.import_tasks: begin.yml

# An unreachable host would end the playbook before its report. Here it fails the slice instead.
- name: Measure, and keep what was measured if that fails
  ignore_unreachable: true
  block:
    - name: Measure the slices
      block:
        - name: Tune, measure and fetch a slice on each pair
          ansible.builtin.include_tasks: slice.yml
          loop: "{{ __measure_begun.steps }}"
          loop_control:
            loop_var: __measure_slices
            index_var: __measure_number
            label: "{{ __measure_number }}"

        - name: Remove the fetched data from the host
          ansible.builtin.file:
            path: /var/lib/quiclab/runs/{{ __measure_run.id }}
            state: absent
          register: __measure_removed
      rescue:
        - name: Record the fault
          ansible.builtin.import_tasks: record_fault.yml

        - name: Fetch the unfinished slice
          ansible.builtin.import_tasks: fetch.yml
          any_errors_fatal: false
      always:
        - name: Restore the settings, and release the host
          quiclab.testbed.tuning:
            state: released
            run: "{{ __measure_run.hold }}"
  rescue:
    - name: Record the fault
      ansible.builtin.import_tasks: record_fault.yml

# any_errors_fatal counts rescued hosts as failed, and Ansible would end the playbook here with exit code 0.
- name: Let the playbook go on to its report
  ansible.builtin.meta: clear_host_errors

- name: Complete the manifest  # noqa: run-once[task]
  quiclab.testbed.manifest:
    state: ended
    plan: "{{ __measure_run }}"
    faults: "{{ __measure_hostvars | map(attribute='__measure_faults') | flatten }}"
  run_once: true
