---
- name: Build quictls, MsQuic and the endpoint
  ansible.builtin.include_role:
    name: quiclab.testbed.build
    rolespec_validate: false
  vars:
    build_recipe: "{{ __msquic_recipe }}"
  loop: ["{{ msquic_tls_recipe }}", "{{ msquic_library_recipe }}", "{{ msquic_recipe }}"]
  loop_control:
    loop_var: __msquic_recipe
    label: "{{ __msquic_recipe.name }}"
