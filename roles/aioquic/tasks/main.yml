---
- name: Install aioquic with a Python of its own
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ aioquic_recipe }}"
