---
argument_specs:
  main:
    short_description: Build a stack of the user's own
    examples: |
      - name: Build a stack from its recipe
        hosts: builders
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.stack
            stack_description:
              recipe:
                name: mine
                toolchain: debian
                generated: {client: "#!/bin/sh"}
                steps: [[install, -D, client, $PREFIX/bin/client]]
    options:
      stack_description:
        description: The stack as the C(plan) role read it from its file. The role uses its C(recipe) and C(interop).
        type: dict
        required: true
      bootstrap_environment:
        description: A fact of the C(bootstrap) role, the environment in which apt is run. By default none.
        type: dict
