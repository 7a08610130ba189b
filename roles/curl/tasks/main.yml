---
- name: Provide OpenSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.openssl
    public: false

- name: Build libcurl
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ curl_recipe }}"
