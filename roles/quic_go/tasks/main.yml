---
- name: Build an HTTP/3 client and server on quic-go
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ quic_go_recipe }}"
