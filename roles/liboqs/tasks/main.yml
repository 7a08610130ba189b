---
- name: Build liboqs {{ liboqs_release }}
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ liboqs_recipe }}"
