---
argument_specs:
  main:
    short_description: Build BoringSSL with the liboqs algorithms and the NOOP suite
    examples: |
      - name: Build BoringSSL
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.boringssl]
    options:
      boringssl_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
