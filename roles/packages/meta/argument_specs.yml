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
      packages_from_security_suite:
        description:
          If the host's apt sources lack Debian's security suite, take the packages from that suite, which is beside the
          host's mirror. Their libraries come from the release itself where they can, and the host's sources stay as
          they are. By default false.
        type: bool
      bootstrap_environment:
        description: A fact of the C(bootstrap) role, the environment in which apt is run. By default none.
        type: dict
