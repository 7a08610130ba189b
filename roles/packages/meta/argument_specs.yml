---
argument_specs:
  main:
    short_description: Install the Debian packages that are missing
    examples: |
      - name: Install ethtool
        hosts: builders
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.packages
            packages_names: [ethtool]
    options:
      packages_names:
        description: The packages.
        type: list
        elements: str
        required: true
      bootstrap_environment:
        description: A fact of the C(bootstrap) role, the environment in which apt is run. By default none.
        type: dict
