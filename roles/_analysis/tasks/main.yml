---
- name: Write the tables, the figures and the report
  quiclab.testbed.analysis:
    command: report
    directory: "{{ plan_result.output }}"
    options:
      rules: "{{ analysis_rules }}"
      command: "{{ plan_result.command | default('') }}"
  register: __analysis_report

- name: Show the result
  quiclab.testbed.say:
    text: "\n{{ __analysis_report.answer.text }}"

- name: Fail if the run is not acceptable
  ansible.builtin.fail:
    msg: "{{ __analysis_report.answer.problems[:10] | join('\n') }}\nReport: {{ __analysis_report.answer.report }}"
  when: __analysis_report.answer.problems | length > 0
