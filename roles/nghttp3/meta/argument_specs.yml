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
        description: What the C(build) role builds.
        type: dict
