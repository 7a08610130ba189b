---
- name: Measure this pair's slice
  when: __measure_pair in __measure_step
  block:
    - name: Tune for the slice's block
      ansible.builtin.import_role:
        name: quiclab.testbed.tuning
        rolespec_validate: false
        tasks_from: apply
      vars:
        tuning_run: "{{ measure_plan.hold }}"
        tuning_mtu: "{{ 'default' if __measure_block_is_spared else __measure_block.mtu }}"
        tuning_offload: "{{ 'default' if __measure_block_is_spared else __measure_block.offload }}"
        tuning_skip_fixed: "{{ __measure_block.skip_fixed }}"
      when: not __measure_host_is_spared

    - name: Hold a service's host while the client waits for its link
      quiclab.testbed.tuning:
        state: held
        run: "{{ measure_plan.hold }}"
        seconds: 120
      when: __measure_host_is_spared

    - name: Wait for the link, and check its MTU end to end
      quiclab.testbed.await_link:
        interface: "{{ quiclab_interface }}"
        peer: "{{ hostvars[measure_peer].quiclab_address }}"
        mtu: "{{ __measure_block.mtu }}"
      register: __measure_awaited
      when: measure_side == 'client' and __measure_retuned

    - name: Emulate the block's link
      ansible.builtin.include_role:
        name: quiclab.testbed.link
        rolespec_validate: false
        tasks_from: apply
      vars:
        link_run: "{{ measure_plan.hold }}"
        link_request: "{{ __measure_block.link_request }}"
        link_peer: "{{ hostvars[measure_peer].quiclab_address }}"
        link_emulates: "{{ measure_side == 'server' or __measure_block.spares_server }}"
        link_splits: "{{ __measure_block.spares_server }}"
      when: __measure_block.link_request | length > 0 and not __measure_block_is_spared

    - name: Start the server's runner
      quiclab.testbed.slice:
        run: "{{ measure_plan.id }}"
        hold: "{{ measure_plan.hold }}"
        staged: "{{ measure_plan.staged }}"
        number: "{{ __measure_slice.id }}"
        host: "{{ __measure_host }}"
      register: __measure_runner
      when: measure_side == 'server'

    - name: Run the trials
      quiclab.testbed.slice:
        run: "{{ measure_plan.id }}"
        hold: "{{ measure_plan.hold }}"
        staged: "{{ measure_plan.staged }}"
        number: "{{ __measure_slice.id }}"
        host: "{{ __measure_host }}"
        listening: "{{ hostvars[measure_peer].__measure_runner.listening | default([]) }}"
        skipped: "{{ hostvars[measure_peer].__measure_runner.skipped_cells | default({}) }}"
      register: __measure_trials
      when: measure_side == 'client'

    - name: Fetch the slice
      ansible.builtin.import_role:
        name: quiclab.testbed.artifacts
        rolespec_validate: false

- name: Check that the slices have arrived, and say how far the run is  # noqa: run-once[task]
  quiclab.testbed.progress:
    plan: "{{ measure_plan }}"
    steps: "{{ __measure_begun.steps }}"
    number: "{{ __measure_number }}"
  run_once: true
