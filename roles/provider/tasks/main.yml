---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    rolespec_validate: false
    public: false

- name: Build the provider that gives OpenSSL the liboqs algorithms
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ provider_recipe }}"
