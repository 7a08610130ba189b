---
argument_specs:
  main:
    short_description: Build an HTTP/3 client and server on quic-go
    examples: |
      - name: Build the quic-go programs
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.quic_go]
    options:
      quic_go_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
