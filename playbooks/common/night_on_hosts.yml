---
- name: Measure what the night has planned
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  any_errors_fatal: true
  vars:
    quiclab_brief: true
  tasks:
    - name: Provision and measure
      ansible.builtin.include_role:
        name: quiclab.testbed.nightly
        tasks_from: hosts
      when: hostvars.localhost.nightly_parts | default([]) | length > 0
