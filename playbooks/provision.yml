---
- name: Plan
  ansible.builtin.import_playbook: common/prepare.yml
  vars:
    plan_command: provision

- name: Provision
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  any_errors_fatal: true
  tasks:
    - name: Hold the hosts
      block:
        - name: Provision and build
          ansible.builtin.import_role:
            name: quiclab.testbed._provision

        - name: Examine the host and its link
          quiclab.testbed.readiness:
            interface: "{{ quiclab_interface }}"
            peer: "{{ hostvars[plan_step.peers[inventory_hostname]].quiclab_address | split('/') | first }}"
          register: readiness
          tags: [readiness]

        - name: Show what the host is ready for
          quiclab.testbed.say:
            text: "\nReadiness of {{ inventory_hostname }}:\n{{ readiness.table }}"
          tags: [readiness]
      always:
        - name: Release the hosts
          quiclab.testbed.tuning:
            state: released
            run: "{{ plan_step.id }}"
          tags: [always]
