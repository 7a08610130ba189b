---
- name: Analyse a stored run
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  tasks:
    - name: Check the request
      quiclab.testbed.plan:
        command: analyze
      register: plan_result

    - name: Install the analysis's libraries
      ansible.builtin.import_role:
        name: quiclab.testbed._analysis
        tasks_from: install

    - name: Analyse
      ansible.builtin.import_role:
        name: quiclab.testbed._analysis
