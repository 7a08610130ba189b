---
argument_specs:
  main:
    short_description: Build the library that gives BoringSSL OpenSSL's SLH-DSA
    examples: |
      - name: Build SLH-DSA
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.slhdsa]
    options:
      slhdsa_recipe:
        description: What the C(build) role builds.
        type: dict
