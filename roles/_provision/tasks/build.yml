---
- name: Build the stacks and their libraries
  when: not __provision_is_middle
  vars:
    build_flavor: "{{ __provision_build.flavor }}"
    build_variant: "{{ __provision_build.variant }}"
    build_sources: "{{ plan_step.sources[__provision_build.variant] | default({}) }}"
    build_compared: "{{ __provision_build.compared }}"
    build_traits: "{{ plan_step.traits }}"
  block:
    # These roles only hand on a recipe, which build_key validates without a task of its own.
    - name: Build the built-in stacks and libraries
      ansible.builtin.include_role:
        name: "quiclab.testbed.{{ __provision_build.role }}"
        rolespec_validate: false
        apply: {tags: [builds]}
      vars:
        liboqs_release: "{{ __provision_build.release }}"
      loop: >-
        {{ plan_step.builds | rejectattr('role', 'eq', 'stack') | reject('in', plan_step.optional_builds.values()) }}
      loop_control:
        loop_var: __provision_build

    - name: Build the user's own stacks
      ansible.builtin.include_tasks:
        file: own_stack.yml
        apply: {tags: [builds]}
      vars:
        __provision_stack: "{{ plan_step.stacks[__provision_build.release] }}"
      loop: "{{ plan_step.builds | selectattr('role', 'eq', 'stack') }}"
      loop_control:
        loop_var: __provision_build

    - name: Build the clients that only inquiries need
      ansible.builtin.include_tasks:
        file: optional_build.yml
        apply: {tags: [builds]}
      vars:
        __provision_build: "{{ __provision_optional.value }}"
      loop: "{{ plan_step.optional_builds | dict2items }}"
      loop_control:
        loop_var: __provision_optional

- name: Install the tools that emulate a link
  ansible.builtin.include_role:
    name: quiclab.testbed.link
    tasks_from: install
    apply: {tags: [builds]}
  when: __provision_emulates_in_the_middle if __provision_is_middle else plan_step.link

- name: Make the certificates
  ansible.builtin.include_role:
    name: quiclab.testbed.certs
    apply: {tags: [builds]}
  vars:
    certs_wanted: "{{ plan_step.certificates }}"
  when: not plan_step.spares_server and not __provision_is_middle
