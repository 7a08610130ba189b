---
- name: Check that the host can take every block's settings
  quiclab.testbed.tuning:
    state: held
    run: "{{ measure_plan.hold }}"
    interface: "{{ quiclab_interface }}"
    upcoming: "{{ measure_plan.blocks }}"
    force: "{{ tuning_force | default(false) }}"
  register: __measure_held

- name: Describe the host, its builds and its certificates
  quiclab.testbed.host_info:
    interface: "{{ quiclab_interface }}"
    builds: "{{ build_installed }}"
    certificates: "{{ certs_directories }}"
  register: __measure_described

- name: Put together the host's part of the manifest
  ansible.builtin.set_fact:
    __measure_stopped: false
    __measure_faults: []
    __measure_record: "{{ __measure_described.host | combine(__measure_part) }}"
  vars:
    __measure_part:
      side: "{{ measure_side }}"
      pair: "{{ __measure_pair }}"
      address: "{{ quiclab_address }}"
      cpus: "{{ __measure_cpus }}"
      original: "{{ __measure_held.settings }}"
      builds: "{{ __measure_described.builds }}"
      perf: "{{ perf_tool | default(none) }}"

- name: Fetch what the interrupted run left on the host
  ansible.builtin.include_role:
    name: quiclab.testbed.artifacts
    tasks_from: leftovers
  vars:
    artifacts_run: "{{ measure_plan.id }}"
    artifacts_output: "{{ measure_plan.output }}"
  when: measure_plan.resumed

- name: Write the manifest  # noqa: run-once[task]
  quiclab.testbed.manifest:
    state: begun
    plan: "{{ measure_plan }}"
    hosts: "{{ dict(ansible_play_hosts_all | zip(__measure_hostvars | map(attribute='__measure_record'))) }}"
    certificates: "{{ __measure_described.certificates }}"
    parts: "{{ measure_parts }}"
  register: __measure_begun
  run_once: true
