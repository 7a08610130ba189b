---
- name: Find the hosts
  ansible.builtin.import_playbook: common/prepare.yml
  vars:
    plan_command: hosts

- name: Deprovision
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  roles:
    - quiclab.testbed.deprovision
