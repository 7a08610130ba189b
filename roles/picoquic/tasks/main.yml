---
- name: Provide OpenSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.openssl

- name: Build picoquic and its picoquicdemo
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ picoquic_recipe }}"
