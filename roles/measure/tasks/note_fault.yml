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
    __measure_fault: >-
      {{ (__measure_reached.msg if __measure_reached is unreachable
          else ansible_failed_result.msg | default('a task failed') if ansible_failed_result is defined
          else '') | trim }}
