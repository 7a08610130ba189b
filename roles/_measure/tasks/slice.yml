---
- name: Measure this pair's slice
  when: __measure_pair in __measure_slices
  block:
    - name: Tune
      ansible.builtin.import_tasks: tune.yml

    - name: Measure
      ansible.builtin.import_tasks: trials.yml

    - name: Fetch
      ansible.builtin.import_tasks: fetch.yml

- name: Check that the slices have arrived, and show the progress  # noqa: run-once[task]
  quiclab.testbed.progress:
    plan: "{{ __measure_run }}"
    steps: "{{ __measure_begun.steps }}"
    number: "{{ __measure_number }}"
  run_once: true
