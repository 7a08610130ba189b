---
- name: Remove the embedded lab
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Check the request
      quiclab.testbed.plan:
        command: lab

    - name: Stop the lab and remove its hosts
      ansible.builtin.import_role:
        name: quiclab.testbed.lab
        tasks_from: down
