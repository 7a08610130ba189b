---
- name: Analyse a run
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    quiclab_brief: true
  roles:
    - role: quiclab.testbed.plan
      plan_command: analyze
  tasks:
    - name: Analyse the run
      ansible.builtin.include_role:
        name: quiclab.testbed.analysis
      vars:
        analysis_run: "{{ plan_result.output }}"
