---
- name: Build {{ __provision_stack.recipe.name }}
  ansible.builtin.include_role:
    name: quiclab.testbed.build
    rolespec_validate: false
  vars:
    build_recipe: "{{ __provision_stack.recipe }}"

# The script runs on every host, because it may install packages.
- name: Run the interop runner's set-up script
  ansible.builtin.shell:
    cmd: if test -e setup-env.sh; then ./setup-env.sh; fi && touch .set-up
    chdir: "{{ build_result.prefix }}"
    creates: .set-up
  environment: "{{ bootstrap_environment | default({}) }}"
  when: __provision_stack.interop | default(false) and not build_result.broken and not ansible_check_mode
