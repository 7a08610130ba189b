---
# Only a service's inquiries need this build, and they must not fail a run. Their trials are then not started.
- name: Build a client for the inquiries, or go on without it
  any_errors_fatal: false
  block:
    - name: Build {{ __provision_optional.key }}
      ansible.builtin.include_role:
        name: "quiclab.testbed.{{ __provision_build.role }}"
        rolespec_validate: false
        apply: {tags: [builds]}
  rescue:
    - name: Say that the run goes on
      quiclab.testbed.say:
        text: "The run goes on without {{ __provision_optional.key }}, which only the inquiries need."

    - name: Record the failure of {{ __provision_optional.key }}
      ansible.builtin.set_fact:
        build_installed: "{{ build_installed | default({}) | combine({__provision_optional.key: __provision_entry}) }}"
      vars:
        __provision_entry:
          key: ""
          prefix: ""
          optional: true
          broken: "{{ __provision_optional.key }} could not be built\n{{ ansible_failed_result.msg | default('') }}"
