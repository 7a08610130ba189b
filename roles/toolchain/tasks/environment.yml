---
- name: Publish the toolchain's environment
  ansible.builtin.set_fact:
    toolchain_variables: >-
      {{ __toolchain_defaults | combine(bootstrap_environment | default({}), toolchain_environment) }}
