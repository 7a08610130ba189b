---
- name: Plan, and find the hosts
  ansible.builtin.import_playbook: prepare.yml

- name: Prepare the analysis
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  tasks:
    - name: Provide the analysis's libraries
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
        rolespec_validate: false
        tasks_from: install
      when: not plan_result.dry_run

- name: Provision and measure
  hosts: clients:servers
  gather_facts: false
  become: "{{ ansible_user | default('') != 'root' }}"
  any_errors_fatal: true
  vars:
    quiclab_brief: true
    campaign_plan: "{{ hostvars.localhost.plan_result }}"
    measure_parts: "{{ campaign_plan.parts }}"
  tasks:
    - name: Touch no host in a dry run
      ansible.builtin.meta: end_play
      when: campaign_plan.dry_run

    - name: Use the hosts
      block:
        - name: Measure the campaign
          ansible.builtin.include_role:
            name: quiclab.testbed.campaign
            rolespec_validate: false
      always:
        - name: Release the hosts, unless a run has
          quiclab.testbed.tuning:
            state: released
            run: "{{ campaign_plan.id }}"
          # A bisection's later step can fail between its provisioning and its run.
          when: __measure_runner is not defined or campaign_plan.campaign == 'bisect'
