---
argument_specs:
  main:
    short_description: Build the HTTP/3 client and server on quiche
    examples: |
      - name: Build the quiche endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.quiche]
    options:
      quiche_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
