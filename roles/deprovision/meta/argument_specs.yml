---
argument_specs:
  main:
    short_description: Undo all tuning, and remove what provisioning put on a host
    description: Debian's packages stay, and so does an address that the host had by itself.
    examples: |
      - name: Remove quiclab from the hosts
        hosts: clients:servers
        become: true
        gather_facts: false
        roles: [quiclab.testbed.deprovision]
    options:
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      quiclab_address:
        description: Its address with the prefix length.
        type: str
        required: true
