---
- name: Provide BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.boringssl
    public: false

- name: Build the quiche endpoint
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ quiche_recipe }}"
