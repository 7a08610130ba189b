---
argument_specs:
  main:
    short_description: Provide nghttp3 for ngtcp2
    examples: |
      - name: Build nghttp3
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.nghttp3]
    options:
      nghttp3_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
