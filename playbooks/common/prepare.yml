---
- name: Plan, and find the hosts
  hosts: localhost
  gather_facts: false
  tags: [always]
  become: false
  vars:
    quiclab_brief: true
  roles:
    - quiclab.testbed.plan
  tasks:
    - name: Bring the embedded lab up
      ansible.builtin.include_role:
        name: quiclab.testbed.lab
      when: plan_result.embedded_lab and not plan_result.dry_run

- name: Make sure that there is a plan
  hosts: clients:servers
  gather_facts: false
  tags: [always]
  any_errors_fatal: true
  vars:
    quiclab_brief: true
  tasks:
    - name: Refuse a limit that leaves the controller out
      ansible.builtin.fail:
        msg: "--limit: the controller plans the work, so add it, as in --limit '{{ ansible_limit }},localhost'."
      when: hostvars.localhost.plan_result is not defined
