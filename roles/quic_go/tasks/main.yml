---
- name: Build an HTTP/3 client and server on quic-go
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ quic_go_recipe }}"
