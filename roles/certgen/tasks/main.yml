---
- name: Provide BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.boringssl
    public: false

- name: Build certgen
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ certgen_recipe }}"
