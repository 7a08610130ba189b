---
argument_specs:
  main:
    short_description: Install aioquic with a Python of its own
    examples: |
      - name: Build aioquic
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.aioquic]
    options:
      aioquic_recipe:
        description: What the C(build) role builds.
        type: dict
