---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    rolespec_validate: false
    public: false

- name: Build picoquic and its picoquicdemo
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ picoquic_recipe }}"
