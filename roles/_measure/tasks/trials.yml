---
- name: Start the server's runner
  quiclab.testbed.slice:
    run: "{{ __measure_run.id }}"
    hold: "{{ __measure_run.hold }}"
    staged: "{{ __measure_run.staged }}"
    number: "{{ __measure_slice.id }}"
    host: "{{ __measure_host }}"
  register: __measure_runner
  when: __measure_side == 'server'

- name: Run the trials
  quiclab.testbed.slice:
    run: "{{ __measure_run.id }}"
    hold: "{{ __measure_run.hold }}"
    staged: "{{ __measure_run.staged }}"
    number: "{{ __measure_slice.id }}"
    host: "{{ __measure_host }}"
    listening: "{{ hostvars[__measure_peer].__measure_runner.listening | default([]) }}"
    skipped: "{{ hostvars[__measure_peer].__measure_runner.skipped_cells | default({}) }}"
  register: __measure_trials
  when: __measure_side == 'client'
