---
- name: Provide OpenSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.openssl

- name: Build the provider that gives OpenSSL the liboqs algorithms
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ provider_recipe }}"
