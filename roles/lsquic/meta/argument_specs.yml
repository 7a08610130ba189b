---
argument_specs:
  main:
    short_description: Build the HTTP/3 client and server on LSQUIC
    examples: |
      - name: Build the LSQUIC endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.lsquic]
    options:
      lsquic_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
