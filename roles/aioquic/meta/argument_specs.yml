---
argument_specs:
  main:
    short_description: Install aioquic with a Python of its own
    examples: |
      - name: Build aioquic
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.aioquic]
    options:
      aioquic_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
