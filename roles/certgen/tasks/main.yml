---
- name: Provide BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.boringssl
    rolespec_validate: false
    public: false

- name: Build certgen
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ certgen_recipe }}"
