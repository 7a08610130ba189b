---
argument_specs:
  main:
    short_description: Build ngtcp2 and its example programs
    examples: |
      - name: Build ngtcp2
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.ngtcp2]
    options:
      ngtcp2_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
