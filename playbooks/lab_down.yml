---
- name: Remove the embedded lab
  hosts: localhost
  gather_facts: false
  become: false
  roles:
    - role: quiclab.testbed.plan
      plan_command: lab
  tasks:
    - name: Stop the lab and remove its hosts
      ansible.builtin.import_role:
        name: quiclab.testbed.lab
        tasks_from: down
