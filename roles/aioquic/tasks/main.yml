---
- name: Install aioquic with a Python of its own
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ aioquic_recipe }}"
