---
- name: Provide BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.boringssl

- name: Build the LSQUIC endpoint
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ lsquic_recipe }}"
