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
        description: What the C(build) role builds.
        type: dict
