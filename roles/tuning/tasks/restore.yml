---
- name: End a dead run, and restore every setting
  quiclab.testbed.tuning:
    state: restored
    evict: "{{ 'any' if tuning_evict | bool else omit }}"

- name: Remove the permanent tuning
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ __tuning_unit_link }}", "{{ __tuning_unit }}", "{{ __tuning_boot_dir }}", "{{ __tuning_sysctl_file }}"]
