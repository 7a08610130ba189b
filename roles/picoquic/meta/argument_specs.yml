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
        description: The recipe that this role gives to the C(build) role.
        type: dict
