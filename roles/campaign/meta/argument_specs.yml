---
argument_specs:
  main:
    short_description: Measure the steps of a campaign until it is done
    description: >-
      It provisions the hosts, measures a step's runs, and asks for the next step. A C(precision) adds steps, and so
      do a night's suspect cells. The fact C(campaign_step) is the step at hand. A later step that
      has builds empties C(build_installed) first. A step is not provisioned if nothing has changed since the hosts were
      last provisioned for the same needs. It then sets C(base_host),
      C(build_installed) and C(certs_directories) itself.
    examples: |
      # Options: -e kem=kyber768 -e reps=2 -e capture=false
      - name: Plan
        hosts: localhost
        gather_facts: false
        roles:
          - role: quiclab.testbed.plan
            plan_command: pq

      - name: Provision and measure
        hosts: clients:servers
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.campaign
            campaign_plan: "{{ hostvars.localhost.plan_result }}"
    options: &plan
      campaign_plan:
        description: The result of the C(plan) role, which is the first step.
        type: dict
        required: true
  next:
    short_description: Set C(campaign_step) to the step that follows one that has been measured
    options: *plan
