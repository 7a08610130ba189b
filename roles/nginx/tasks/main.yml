---
- name: Provide OpenSSL and libcurl
  ansible.builtin.import_role:
    name: quiclab.testbed.curl
    rolespec_validate: false
    public: false

- name: Build nginx and the endpoint
  ansible.builtin.include_role:
    name: quiclab.testbed.build
    rolespec_validate: false
  vars:
    build_recipe: "{{ __nginx_recipe }}"
  loop: ["{{ nginx_server_recipe }}", "{{ nginx_recipe }}"]
  loop_control:
    loop_var: __nginx_recipe
    label: "{{ __nginx_recipe.name }}"
