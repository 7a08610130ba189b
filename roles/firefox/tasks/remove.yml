---
- name: Remove Firefox's directory
  ansible.builtin.file:
    path: "{{ __firefox_prefix }}"
    state: absent
