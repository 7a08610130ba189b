---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    public: false

- name: Build the provider that gives OpenSSL the liboqs algorithms
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ provider_recipe }}"
