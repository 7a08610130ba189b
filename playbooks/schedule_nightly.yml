---
- name: Schedule the nightly run
  hosts: localhost
  gather_facts: false
  become: false
  roles:
    - role: quiclab.testbed.plan
      plan_command: schedule
  tasks:
    - name: Install or remove the job
      ansible.builtin.include_role:
        name: quiclab.testbed.nightly
        tasks_from: schedule
