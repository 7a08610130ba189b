---
- name: Check the login
  ansible.builtin.import_role:
    name: quiclab.testbed.bootstrap
    tasks_from: check
    rolespec_validate: false

- name: Require Python and iproute2
  ansible.builtin.fail:
    msg: >-
      service: quiclab installs nothing on {{ inventory_hostname }}, and needs Debian's python3 and iproute2 there to
      read the service's CPU time. Install them.
  when: not bootstrap_has_python

- name: Hold the host
  quiclab.testbed.tuning:
    state: held
    run: "{{ provision_plan.id }}"
    seconds: "{{ provision_hold_seconds }}"
    keep_renewing: true

- name: Describe the host
  quiclab.testbed.host_info:
    interface: "{{ quiclab_interface }}"
  register: __provision_described

- name: Require the test address
  ansible.builtin.fail:
    msg: >-
      service: quiclab changes nothing on {{ inventory_hostname }}, so {{ quiclab_interface }} must be up and have the
      quiclab_address {{ quiclab_address }} already. It is {{ 'up' if __provision_described.host.up else 'down' }},
      and has {{ __provision_described.host.addresses | join(', ') or 'no address' }}.
  when: >-
    not __provision_described.host.up
    or quiclab_address | split('/') | first
       not in __provision_described.host.addresses | map('split', '/') | map('first')

- name: Check that the host has a perf of its own
  ansible.builtin.include_role:
    name: quiclab.testbed.perf
    tasks_from: check
    rolespec_validate: false
  when: provision_plan.perf

- name: Publish that the host has no builds  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    base_host: "{{ __provision_described.host }}"
    build_installed: {}
