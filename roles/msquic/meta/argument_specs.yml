---
argument_specs:
  main:
    short_description: Build the HTTP/0.9 client and server on MsQuic
    examples: |
      - name: Build the MsQuic endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.msquic]
    options:
      msquic_tls_recipe:
        description: The recipe for MsQuic's quictls.
        type: dict
      msquic_library_recipe:
        description: The recipe for MsQuic.
        type: dict
      msquic_recipe:
        description: The recipe for the endpoint.
        type: dict
