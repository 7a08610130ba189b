---
- name: Provide nghttp3 for ngtcp2
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ nghttp3_recipe }}"
