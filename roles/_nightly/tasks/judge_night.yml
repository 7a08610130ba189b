---
- name: End the night
  quiclab.testbed.night:
    state: ended
    plan: "{{ plan_result }}"
    faults: "{{ __nightly_faults }}"

- name: Judge the night
  block:
    - name: Write the verdict, and remove old raw data
      quiclab.testbed.analysis:
        command: night
        directory: "{{ plan_result.output }}"
        options: {keep: "{{ nightly_keep }}"}
      register: __nightly_judged

    - name: Record the verdict
      ansible.builtin.set_fact:
        __nightly_verdict: "{{ __nightly_judged.answer }}"
  rescue:
    - name: Record an analysis crash as "could not judge"
      ansible.builtin.set_fact:
        __nightly_verdict:
          exit_code: 2
          headline: Could not judge.
          text: "Could not judge: {{ ansible_failed_result.msg }}"
  always:
    - name: Unlock the history for the next night
      quiclab.testbed.night:
        state: released
        plan: "{{ plan_result }}"

- name: Show the verdict
  quiclab.testbed.say:
    text: "\n{{ __nightly_verdict.text }}"

- name: Report a regression or a broken night
  when: __nightly_verdict.exit_code != 0
  block:
    - name: Notify
      ansible.builtin.import_tasks: notify.yml

    - name: Fail with the verdict
      ansible.builtin.fail:
        msg: "{{ ([__nightly_verdict.headline] + __nightly_notified.failures) | join(' ') }}"
