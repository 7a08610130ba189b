---
- name: Build OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ openssl_recipe }}"
