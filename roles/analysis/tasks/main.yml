---
- name: Analyse the run
  ansible.builtin.import_tasks: call.yml
  vars:
    analysis_arguments: >-
      {{ ['report'] + (['--rules=' ~ analysis_rules] if analysis_rules else [])
         + (['--command=' ~ analysis_command] if analysis_command else []) + ['--', analysis_run] }}

- name: Show the result
  quiclab.testbed.say:
    text: "\n{{ analysis_answer.text }}"

- name: Fail if the run is not acceptable
  ansible.builtin.fail:
    msg: "{{ analysis_answer.problems[:10] | join('\n') }}\nReport: {{ analysis_answer.report }}"
  when: analysis_answer.problems | length > 0
