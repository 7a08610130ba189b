---
argument_specs:
  main:
    short_description: Build bin/certgen, which makes a CA and a server certificate
    examples: |
      - name: Build certgen
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.certgen]
    options:
      certgen_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
