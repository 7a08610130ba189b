---
- name: Provide BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.boringssl

- name: Build the TLS client and server on BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ boringssl_tcp_recipe }}"
