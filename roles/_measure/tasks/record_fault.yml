---
# Every host runs these tasks. Only a host that failed has `ansible_failed_result`, and an unreachable one has none.
- name: Check whether the host is reachable
  ansible.builtin.ping:
  register: __measure_reached
  any_errors_fatal: false

- name: Record the fault for the report
  ansible.builtin.set_fact:
    __measure_faults: "{{ __measure_faults + [__measure_fault] }}"
  vars:
    __measure_fault: >-
      {{ inventory_hostname | quiclab.testbed.host_fault(__measure_results, ansible_failed_result | default(none)) }}
    __measure_results:
      - "{{ tuning_applied | default({}) }}"
      - "{{ __measure_awaited | default({}) }}"
      - "{{ __measure_link | default({}) }}"
      - "{{ __measure_runner | default({}) }}"
      - "{{ __measure_trials | default({}) }}"
      - "{{ __measure_fetched | default({}) }}"
      - "{{ __measure_removed | default({}) }}"
      - "{{ __measure_reached }}"
