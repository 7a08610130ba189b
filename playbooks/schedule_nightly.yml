---
- name: Schedule the nightly run
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Check the request
      quiclab.testbed.plan:
        command: schedule
      register: plan_result

    - name: Install or remove the job
      ansible.builtin.include_role:
        name: quiclab.testbed._nightly
        tasks_from: schedule
