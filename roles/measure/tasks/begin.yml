---
- name: Check that the host can take every block's settings
  quiclab.testbed.tuning:
    state: held
    run: "{{ measure_plan.hold }}"
    interface: "{{ omit if __measure_host_is_spared else quiclab_interface }}"
    upcoming: "{{ [] if __measure_host_is_spared else measure_plan.blocks }}"
    force: "{{ tuning_force | default(false) }}"
  register: __measure_held

- name: Give the server the keys of the user's own certificates, until the hold ends
  quiclab.testbed.own_key:
    cert_dir: "{{ item }}"
  loop: "{{ measure_plan.cert_dirs | default([]) }}"
  when: measure_side == 'server'

- name: Describe the host, its builds and its certificates
  quiclab.testbed.host_info:
    interface: "{{ quiclab_interface }}"
    builds: "{{ build_installed }}"
    certificates: "{{ certs_directories }}"
    card: "{{ not __measure_host_is_spared }}"
    demand: "{{ omit if __measure_host_is_spared else measure_plan.demand | default(omit, true) }}"
    side: "{{ measure_side }}"
  register: __measure_described

- name: Tell the other hosts which CPUs this one has and wants
  ansible.builtin.set_fact:
    __measure_wish:
      side: "{{ measure_side }}"
      pair: "{{ __measure_pair }}"
      hardware: "{{ __measure_described.hardware }}"
      # A resumed run stays where it began.
      cpus: >-
        {{ measure_cpus if measure_cpus != 'default'
           else measure_plan.cpus[inventory_hostname] | default('default', true) }}
      workers: "{{ measure_plan.demand.workers | default(0) }}"
      irq_cpus: "{{ tuning_irq_cpus | default('default') }}"

- name: Put together the host's part of the manifest
  ansible.builtin.set_fact:
    __measure_stopped: false
    __measure_faults: []
    __measure_record: "{{ __measure_described.host | combine(__measure_part, __measure_placed) }}"
  vars:
    __measure_wishes: "{{ dict(ansible_play_hosts_all | zip(__measure_hostvars | map(attribute='__measure_wish'))) }}"
    # A service is not pinned.
    __measure_placed: >-
      {{ {'cpus': []} if __measure_host_is_spared
         else inventory_hostname | quiclab.testbed.placement(__measure_wishes) }}
    __measure_part:
      side: "{{ measure_side }}"
      pair: "{{ __measure_pair }}"
      address: "{{ quiclab_address }}"
      original: "{{ __measure_held.settings or {} }}"
      builds: "{{ __measure_described.builds }}"
      perf: "{{ perf_tool | default(none) }}"

- name: Find out what an interrupted run has left to measure
  ansible.builtin.include_tasks: resume.yml
  when: measure_plan.resumed

- name: Write the manifest  # noqa: run-once[task]
  quiclab.testbed.manifest:
    state: begun
    plan: "{{ measure_plan }}"
    hosts: "{{ dict(ansible_play_hosts_all | zip(__measure_hostvars | map(attribute='__measure_record'))) }}"
    certificates: "{{ __measure_described.certificates }}"
    parts: "{{ measure_parts }}"
    pending: "{{ analysis_answer.pending if measure_plan.resumed else omit }}"
  register: __measure_begun
  run_once: true
