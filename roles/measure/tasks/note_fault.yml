---
# Every host comes here. Only those that failed have a result, and those that were unreachable have none.
- name: See whether the host is reachable
  ansible.builtin.ping:
  register: __measure_reached
  any_errors_fatal: false

- name: Keep the fault for the report
  ansible.builtin.set_fact:
    __measure_stopped: true
    __measure_faults: >-
      {{ __measure_faults + ([inventory_hostname ~ ': ' ~ __measure_fault] if __measure_fault else []) }}
  vars:
    __measure_results:
      - "{{ __tuning_applied | default({}) }}"
      - "{{ __measure_awaited | default({}) }}"
      - "{{ __link_applied | default({}) }}"
      - "{{ __measure_runner | default({}) }}"
      - "{{ __measure_trials | default({}) }}"
      - "{{ __artifacts_fetched | default({}) }}"
      - "{{ __artifacts_removed | default({}) }}"
      - "{{ __measure_reached }}"
    __measure_outages: "{{ __measure_results | select('unreachable') | map(attribute='msg') }}"
    __measure_fault: >-
      {{ ('the host was unreachable: ' ~ __measure_outages[0] if __measure_outages
          else ansible_failed_result.msg | default('a task failed') if ansible_failed_result is defined
          else '') | trim }}
