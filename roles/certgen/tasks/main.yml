---
- name: Provide BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.boringssl

- name: Build certgen
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ certgen_recipe }}"
