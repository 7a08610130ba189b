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
        description: What the C(build) role builds.
        type: dict
