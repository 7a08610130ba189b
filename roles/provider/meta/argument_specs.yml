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
        description: The recipe that this role gives to the C(build) role.
        type: dict
