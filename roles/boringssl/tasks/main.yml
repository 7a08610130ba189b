---
- name: Build BoringSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ boringssl_recipe }}"
