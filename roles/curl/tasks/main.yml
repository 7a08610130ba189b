---
- name: Provide OpenSSL
  ansible.builtin.include_role:
    name: quiclab.testbed.openssl

- name: Build libcurl
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ curl_recipe }}"
