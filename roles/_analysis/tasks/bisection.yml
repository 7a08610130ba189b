---
- name: Write the bisection's summary
  quiclab.testbed.analysis:
    command: bisect
    directory: "{{ plan_result.output }}"
    options: {summary: true}
  register: __analysis_summary

- name: Report the verdict
  vars:
    __analysis_file: "{{ plan_result.output }}/verdict.json"
    __analysis_text: "{{ __analysis_summary.answer.text }}\nVerdict: {{ __analysis_file }}"
  block:
    - name: Fail if there was nothing to search for
      ansible.builtin.fail:
        msg: "{{ __analysis_text }}"
      when: (lookup('ansible.builtin.file', __analysis_file) | from_json).range | length == 0

    - name: Show the verdict
      quiclab.testbed.say:
        text: "\n{{ __analysis_text }}"
