---
- name: Provide BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.boringssl

- name: Provide nghttp3
  ansible.builtin.include_role:
    name: quiclab.testbed.nghttp3

- name: Build ngtcp2 and its example programs
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ ngtcp2_recipe }}"
