---
argument_specs:
  main:
    short_description: Build the HTTP/3 client and server on quinn
    examples: |
      - name: Build the quinn endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.quinn]
    options:
      quinn_recipe:
        description: What the C(build) role builds.
        type: dict
