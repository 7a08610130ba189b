---
- name: Check the login
  ansible.builtin.import_role:
    name: quiclab.testbed.bootstrap
    tasks_from: check

- name: Require Python and iproute2
  ansible.builtin.fail:
    msg: >-
      service: quiclab installs nothing on {{ inventory_hostname }}, and needs Debian's python3 and iproute2 there to
      read the service's CPU time. Install them.
  when: not bootstrap_has_python

- name: Hold the host
  ansible.builtin.import_tasks: hold.yml

- name: Describe the host
  quiclab.testbed.host_info:
    interface: "{{ quiclab_interface }}"
  register: __provision_described

- name: Record the description, and that the host has no builds
  ansible.builtin.set_fact:
    base_host: "{{ __provision_described.host }}"
    build_installed: {}

- name: Require the test address
  ansible.builtin.fail:
    msg: >-
      service: quiclab changes nothing on {{ inventory_hostname }}, so {{ quiclab_interface }} must be up and have the
      quiclab_address {{ quiclab_address }} already. It is {{ 'up' if base_host.up else 'down' }},
      and has {{ base_host.addresses | join(', ') or 'no address' }}.
  vars:
    __provision_addresses: "{{ base_host.addresses | map('split', '/') | map('first') }}"
  when: not base_host.up or quiclab_address | split('/') | first not in __provision_addresses
