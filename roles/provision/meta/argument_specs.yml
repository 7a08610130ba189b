---
argument_specs:
  main:
    short_description: Give a host the packages, builds and certificates that a plan needs
    description:
      - It takes the plan's hold on the host, which the playbook must release.
      - A host that has only a service is checked, and gets nothing. Its facts C(base_host), C(build_installed) and
        C(certs_directories) are then set here.
    examples: |
      # Options: -e impl=quiche -e kem=kyber768
      - name: Plan
        hosts: localhost
        gather_facts: false
        roles:
          - role: quiclab.testbed.plan
            plan_command: provision

      - name: Provision
        hosts: clients:servers
        become: true
        gather_facts: false
        vars:
          provision_plan: "{{ hostvars.localhost.plan_result }}"
        roles: [quiclab.testbed.provision]
        tasks:
          - name: Release the host
            quiclab.testbed.tuning:
              state: released
              run: "{{ provision_plan.id }}"
    options:
      provision_plan:
        description: The result of the C(plan) role.
        type: dict
        required: true
      quiclab_interface:
        description: The interface of the test link.
        type: str
      quiclab_address:
        description: Its address with the prefix length.
        type: str
      provision_hold_seconds:
        description: How long a playbook that dies here keeps other controllers off the host. A live one renews it.
        type: int
