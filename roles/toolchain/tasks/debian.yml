---
- name: Publish the toolchain's environment
  ansible.builtin.import_tasks: environment.yml

- name: Install Debian's C compiler
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    rolespec_validate: false
  vars:
    packages_names: [gcc, libc6-dev, make, patch]
