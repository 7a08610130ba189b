---
argument_specs:
  main:
    short_description: Install what every testbed host needs, and address its test link
    description: Sets the facts C(base_host), which describes the host, and C(base_prefixes), its installed builds.
    examples: |
      - name: Prepare the test link
        hosts: clients:servers
        become: true
        gather_facts: false
        roles: [quiclab.testbed.base]
    options:
      base_packages:
        description: The Debian packages that measuring needs.
        type: list
        elements: str
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      quiclab_address:
        description: The interface's address with the prefix length, such as C(198.19.0.1/24).
        type: str
        required: true
