---
argument_specs:
  main:
    short_description: Build the provider that gives OpenSSL the liboqs algorithms
    examples: |
      - name: Build the provider
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.provider]
    options:
      provider_recipe:
        description: What the C(build) role builds.
        type: dict
