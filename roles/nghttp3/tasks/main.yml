---
- name: Provide nghttp3 for ngtcp2
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ nghttp3_recipe }}"
