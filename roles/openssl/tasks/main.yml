---
- name: Build OpenSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ openssl_recipe }}"
