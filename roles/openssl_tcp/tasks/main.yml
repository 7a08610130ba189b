---
- name: Provide OpenSSL and its provider
  ansible.builtin.import_role:
    name: quiclab.testbed.provider
    rolespec_validate: false
    public: false

- name: Build the TLS client and server on OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ openssl_tcp_recipe }}"
