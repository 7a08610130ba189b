---
argument_specs:
  main:
    short_description: Show what a host can and cannot measure, each with its remedy
    examples: |
      - name: Examine the hosts
        hosts: clients:servers
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.readiness
            readiness_peer: "{{ '198.19.0.2' if 'clients' in group_names else '198.19.0.1' }}"
    options:
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      readiness_peer:
        description: The other host's address on the test link.
        type: str
        required: true
