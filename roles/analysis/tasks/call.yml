---
- name: Provide the analysis's libraries
  ansible.builtin.include_tasks: install.yml
  when: __analysis_libraries is not defined

- name: Run the analysis
  ansible.builtin.command:
    argv: >-
      {{ [__analysis_python, '-P', '-m', 'quiclab_analysis', analysis_arguments[0], '--json']
         + analysis_arguments[1:] }}
    expand_argument_vars: false
  environment:
    PYTHONPATH: "{{ __analysis_collection }}/analysis/src"
    # An installed collection is not written to, and without bytecode the libraries take three times as long to load.
    PYTHONPYCACHEPREFIX: "{{ __analysis_cache }}/bytecode"
    PYTHONDONTWRITEBYTECODE: ""
  register: __analysis_called
  changed_when: true
  # Its exit code is also its verdict. The next task fails if there is none.
  failed_when: false

- name: Explain that the analysis gave no answer
  ansible.builtin.fail:
    msg: "{{ __analysis_called.stderr | default(__analysis_called.msg, true) }}"
  when: __analysis_called.stdout | default('') is not match('{')

- name: Publish the answer
  ansible.builtin.set_fact:
    analysis_answer: "{{ __analysis_called.stdout | from_json }}"
