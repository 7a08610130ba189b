---
- name: Provide BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.boringssl
    rolespec_validate: false
    public: false

- name: Provide nghttp3
  ansible.builtin.import_role:
    name: quiclab.testbed.nghttp3
    rolespec_validate: false
    public: false

- name: Build ngtcp2 and its example programs
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ ngtcp2_recipe }}"
