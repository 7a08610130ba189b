---
- name: Provide OpenSSL and its provider
  ansible.builtin.import_role:
    name: quiclab.testbed.provider
    public: false

- name: Build the TLS client and server on OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ openssl_tcp_recipe }}"
