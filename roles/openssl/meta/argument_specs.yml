---
argument_specs:
  main:
    short_description: Build OpenSSL 3.5 with the NOOP suite
    examples: |
      - name: Build OpenSSL
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.openssl]
    options:
      openssl_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
