---
argument_specs:
  main:
    short_description: Build the TLS client and server on BoringSSL
    examples: |
      - name: Build the BoringSSL endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.boringssl_tcp]
    options:
      boringssl_tcp_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
