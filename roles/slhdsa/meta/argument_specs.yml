---
argument_specs:
  main:
    short_description: Build the library that gives BoringSSL OpenSSL's SLH-DSA
    examples: |
      - name: Build SLH-DSA
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.slhdsa]
    options:
      slhdsa_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
