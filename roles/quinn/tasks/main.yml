---
- name: Build the HTTP/3 client and server on quinn
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ quinn_recipe }}"
