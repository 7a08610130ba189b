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
        description: What the C(build) role builds.
        type: dict
