---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    rolespec_validate: false
    public: false

- name: Build the library that gives BoringSSL OpenSSL's SLH-DSA
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ slhdsa_recipe }}"
