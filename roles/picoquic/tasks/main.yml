---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    public: false

- name: Build picoquic and its picoquicdemo
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ picoquic_recipe }}"
