---
- name: Check the notifications in the dry run of a night
  when: plan_result.dry_run and plan_command == 'nightly'
  block:
    - name: Check the notifications' settings
      ansible.builtin.import_tasks: notify.yml

    - name: Refuse settings that could not notify
      ansible.builtin.fail:
        msg: "{{ __nightly_notified.failures | join(' ') }}"
      when: __nightly_notified.failures | length > 0

# A broken night must reach its verdict and its notification, so no fault may end the playbook.
- name: Prepare the night
  when: not plan_result.dry_run
  block:
    - name: Install the analysis's libraries
      ansible.builtin.import_role:
        name: quiclab.testbed._analysis
        tasks_from: install

    - name: Stop if a source could not be fetched
      ansible.builtin.fail:
        msg: "{{ plan_result.error }}"
      when: plan_result.error is not none

    - name: Start the embedded lab
      ansible.builtin.include_role:
        name: quiclab.testbed.lab
      when: plan_result.embedded_lab
  rescue:
    - name: Record the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_fault: "{{ ansible_failed_result.msg | default('a task failed', true) | trim }}"
