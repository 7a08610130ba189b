---
- name: Provide OpenSSL and its provider
  ansible.builtin.include_role:
    name: quiclab.testbed.provider

- name: Build the TLS client and server on OpenSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ openssl_tcp_recipe }}"
