---
argument_specs:
  main:
    short_description: Build the TLS client and server on OpenSSL
    examples: |
      - name: Build the OpenSSL endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.openssl_tcp]
    options:
      openssl_tcp_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
