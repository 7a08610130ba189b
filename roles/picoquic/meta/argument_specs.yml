---
argument_specs:
  main:
    short_description: Build picoquic and its picoquicdemo
    examples: |
      - name: Build picoquic
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.picoquic]
    options:
      picoquic_recipe:
        description: What the C(build) role builds.
        type: dict
