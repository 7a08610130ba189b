---
- name: Check that perf sees user and kernel code
  quiclab.testbed.host_info:
    perf: true
  register: __perf_described

- name: Publish what to record with
  ansible.builtin.set_fact:
    perf_tool: "{{ __perf_described.host.perf | combine({'keep_data': perf_keep_data | bool}) }}"
