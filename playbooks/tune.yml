---
- name: Find the hosts
  ansible.builtin.import_playbook: common/prepare.yml
  vars:
    plan_command: hosts

- name: Tune the hosts until restore.yml undoes it
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  any_errors_fatal: true
  vars:
    __tune_pair: "{{ hostvars.localhost.plan_result.pairs[quiclab_pair | default('default') | string] }}"
  roles:
    - quiclab.testbed.base
    - role: quiclab.testbed.tuning
      tuning_peer: "{{ hostvars[__tune_pair | reject('eq', inventory_hostname) | first].quiclab_address }}"
