---
- name: Build BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ boringssl_recipe }}"
