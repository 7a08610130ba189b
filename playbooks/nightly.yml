---
- name: Plan the night
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  roles:
    - role: quiclab.testbed.plan
      plan_command: nightly
  tasks:
    - name: Check the notifications in a dry run
      ansible.builtin.include_role:
        name: quiclab.testbed.nightly
        tasks_from: check
      when: plan_result.dry_run

    - name: Prepare the controller and the lab
      ansible.builtin.include_role:
        name: quiclab.testbed.nightly
        tasks_from: begin
      when: not plan_result.dry_run

- name: Measure the candidate beside the baseline, and the suspect cells again
  ansible.builtin.import_playbook: common/night_on_hosts.yml

- name: Judge the night
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  tasks:
    - name: Judge, export and notify
      ansible.builtin.include_role:
        name: quiclab.testbed.nightly
      when: not plan_result.dry_run
