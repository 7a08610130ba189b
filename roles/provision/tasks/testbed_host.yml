---
- name: Give the host what Ansible needs
  ansible.builtin.import_role:
    name: quiclab.testbed.bootstrap
  tags: [always]

- name: Hold the host
  quiclab.testbed.tuning:
    state: held
    run: "{{ provision_plan.id }}"
    seconds: "{{ provision_hold_seconds }}"
    keep_renewing: true
  tags: [always]

- name: Install the tools, and address the test link
  ansible.builtin.import_role:
    name: quiclab.testbed.base

- name: Provide perf, and check it before anything is compiled
  ansible.builtin.include_role:
    name: quiclab.testbed.perf
    apply: {tags: [packages]}
  when: provision_plan.perf and not ansible_check_mode
  tags: [packages]

- name: Provide valgrind, which counts instructions
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    apply: {tags: [packages]}
  vars:
    packages_names: [valgrind, binutils]
  when: provision_plan.instructions | default(false)
  tags: [packages]

# These roles only hand on a recipe, which build_key validates without a task of its own.
- name: Provide the builds
  ansible.builtin.include_role:
    name: "quiclab.testbed.{{ __provision_build.role }}"
    rolespec_validate: false
    apply: {tags: [builds]}
  vars:
    build_flavor: "{{ __provision_build.flavor }}"
    build_variant: "{{ __provision_build.variant }}"
    build_sources: "{{ provision_plan.sources[__provision_build.variant] | default({}) }}"
    build_compared: "{{ __provision_build.compared }}"
    build_traits: "{{ provision_plan.traits }}"
    liboqs_release: "{{ __provision_build.release }}"
    stack_description: "{{ provision_plan.stacks[__provision_build.release] }}"
  loop: "{{ provision_plan.builds }}"
  loop_control:
    loop_var: __provision_build
  tags: [builds]

- name: Provide what emulates a link
  ansible.builtin.include_role:
    name: quiclab.testbed.link
    rolespec_validate: false
    tasks_from: provide
    apply: {tags: [builds]}
  when: provision_plan.link
  tags: [builds]

- name: Provide the certificates
  ansible.builtin.include_role:
    name: quiclab.testbed.certs
    apply: {tags: [builds]}
  vars:
    certs_wanted: "{{ provision_plan.certificates }}"
  when: not __provision_for_a_service
  tags: [builds]
