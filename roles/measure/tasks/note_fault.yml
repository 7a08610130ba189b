---
# Every host comes here. Only those that failed have a result, and those that were unreachable have none.
- name: See whether the host is reachable
  ansible.builtin.ping:
  register: __measure_reached
  any_errors_fatal: false

- name: Record the fault for the report
  ansible.builtin.set_fact:
    __measure_stopped: true
    __measure_faults: >-
      {{ __measure_faults
         + inventory_hostname | quiclab.testbed.host_faults(__measure_results, ansible_failed_result | default(none)) }}
  vars:
    __measure_results:
      - "{{ tuning_applied | default({}) }}"
      - "{{ __measure_awaited | default({}) }}"
      - "{{ link_applied | default({}) }}"
      - "{{ __measure_runner | default({}) }}"
      - "{{ __measure_trials | default({}) }}"
      - "{{ artifacts_fetched | default({}) }}"
      - "{{ artifacts_removed | default({}) }}"
      - "{{ __measure_reached }}"
