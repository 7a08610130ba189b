---
- name: Plan, and find the hosts
  ansible.builtin.import_playbook: common/prepare.yml
  vars:
    plan_command: provision

- name: Provision
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  any_errors_fatal: true
  vars:
    provision_plan: "{{ hostvars.localhost.plan_result }}"
  tasks:
    - name: Use the hosts
      block:
        - name: Provision
          ansible.builtin.import_role:
            name: quiclab.testbed.provision

        - name: Say what each host is ready for
          ansible.builtin.import_role:
            name: quiclab.testbed.readiness
          vars:
            readiness_peer: "{{ hostvars[provision_plan.peers[inventory_hostname]].quiclab_address }}"
          tags: [readiness]
      always:
        - name: Release the hosts
          quiclab.testbed.tuning:
            state: released
            run: "{{ provision_plan.id }}"
          tags: [always]
