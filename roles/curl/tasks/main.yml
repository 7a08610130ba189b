---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    rolespec_validate: false
    public: false

- name: Build nghttp2
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ curl_nghttp2_recipe }}"

- name: Build libcurl
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ curl_recipe }}"
