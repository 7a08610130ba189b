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
        description: How the C(build) role builds MsQuic's quictls.
        type: dict
      msquic_library_recipe:
        description: How it builds MsQuic.
        type: dict
      msquic_recipe:
        description: How it builds the endpoint.
        type: dict
