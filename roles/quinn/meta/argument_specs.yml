---
argument_specs:
  main:
    short_description: Build the HTTP/3 client and server on quinn
    examples: |
      - name: Build the quinn endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.quinn]
    options:
      quinn_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
