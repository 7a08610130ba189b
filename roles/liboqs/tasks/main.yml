---
- name: Refuse an unknown release
  ansible.builtin.fail:
    msg: "liboqs_release: unknown value '{{ liboqs_release }}'. Choose from {{ liboqs_releases | join(', ') }}."
  when: liboqs_release not in liboqs_releases

- name: Build liboqs {{ liboqs_release }}
  ansible.builtin.import_role:
    name: quiclab.testbed.build
    rolespec_validate: false
    public: false
  vars:
    build_recipe: "{{ liboqs_recipe }}"
