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
    __tune_peer: "{{ hostvars[plan_step.peers[inventory_hostname]].quiclab_address }}"
  roles:
    - quiclab.testbed.base
    - role: quiclab.testbed.tuning
      tuning_peer: "{{ __tune_peer }}"
    - role: quiclab.testbed.link
      link_peer: "{{ __tune_peer }}"
      link_emulates: "{{ 'servers' in group_names }}"
