---
argument_specs:
  main:
    short_description: Build the TLS client and server on rustls
    examples: |
      - name: Build the rustls endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.rustls]
    options:
      rustls_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
