---
- name: Build the TLS client and server on rustls
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ rustls_recipe }}"
