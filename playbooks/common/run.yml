---
- name: Plan and measure
  ansible.builtin.import_playbook: campaign.yml

- name: Report
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  tasks:
    - name: Analyse the run
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
      vars:
        analysis_run: "{{ plan_result.output }}"
        analysis_command: "{{ plan_result.command }}"
      when: not plan_result.dry_run
