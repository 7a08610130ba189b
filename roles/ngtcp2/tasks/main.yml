---
- name: Provide BoringSSL
  ansible.builtin.import_role:
    name: quiclab.testbed.boringssl
    public: false

- name: Provide nghttp3
  ansible.builtin.import_role:
    name: quiclab.testbed.nghttp3
    public: false

- name: Build ngtcp2 and its example programs
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    public: false
  vars:
    build_recipe: "{{ ngtcp2_recipe }}"
