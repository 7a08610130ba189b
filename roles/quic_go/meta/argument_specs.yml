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
        description: What the C(build) role builds.
        type: dict
