---
- name: End the check
  quiclab.testbed.night:
    state: ended
    plan: "{{ plan_result }}"
    faults: "{{ __nightly_faults }}"

- name: Write the verdict
  quiclab.testbed.analysis:
    command: verdict
    directory: "{{ plan_result.output }}"
  register: __nightly_judged

- name: Show the verdict
  quiclab.testbed.say:
    text: "\n{{ __nightly_judged.answer.text }}"

- name: Fail with the verdict
  ansible.builtin.fail:
    msg: "{{ __nightly_judged.answer.headline }}"
  when: __nightly_judged.answer.exit_code != 0
