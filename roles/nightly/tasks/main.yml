---
- name: End the night
  quiclab.testbed.night:
    state: ended
    plan: "{{ __nightly_plan }}"
    errors: "{{ __nightly_faults }}"

- name: Judge the night
  block:
    - name: Write the verdict, and remove old raw data
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
        tasks_from: call
      vars:
        analysis_arguments: [night, "--keep={{ nightly_keep }}", --, "{{ __nightly_plan.output }}"]

    - name: Keep the verdict
      ansible.builtin.set_fact:
        __nightly_verdict: "{{ analysis_answer }}"
  rescue:
    - name: Record an analysis crash as "could not judge"
      ansible.builtin.set_fact:
        __nightly_verdict:
          exit_code: 2
          headline: Could not judge.
          text: "Could not judge: {{ ansible_failed_result.msg }}"
  always:
    - name: Let the next night begin
      quiclab.testbed.night:
        state: released
        plan: "{{ __nightly_plan }}"

- name: Show the verdict
  quiclab.testbed.say:
    text: "\n{{ __nightly_verdict.text }}"

- name: Raise the alarm
  when: __nightly_verdict.exit_code != 0
  block:
    - name: Notify
      ansible.builtin.import_tasks: notify.yml

    - name: Fail with the verdict
      ansible.builtin.fail:
        msg: "{{ ([__nightly_verdict.headline] + __nightly_notified.failures) | join(' ') }}"
