---
- name: Remove the run from the host
  ansible.builtin.file:
    path: "{{ __artifacts_on_host }}"
    state: absent
  register: artifacts_removed
