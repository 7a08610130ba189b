---
argument_specs:
  main:
    short_description: Emulate a slow or lossy link between two hosts
    description:
      - Run it on both hosts. It runs the C(base) role if the play has not. C(playbooks/restore.yml) undoes it.
      - Loss and rate hold for each direction. A run also probes the link, which this role alone does not.
    examples: |
      - name: Emulate a round trip of 40 ms
        hosts: clients:servers
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.link
            link_rtt: 40ms
            link_peer: "{{ '198.19.0.2' if 'clients' in group_names else '198.19.0.1' }}"
            link_emulates: "{{ 'servers' in group_names }}"
    options:
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      quiclab_address:
        description: The interface's address with the prefix length.
        type: str
        required: true
      link_peer:
        description: The other host's address on the test link.
        type: str
        required: true
      link_emulates:
        description: Whether this host delays and drops the packets of both directions. Set it on only one host.
        type: bool
        required: true
      link_profile:
        description: A profile, such as C(lte_m). By default the link is C(direct).
        type: str
      link_rtt:
        description: The round-trip time, such as C(200ms), in place of the profile's.
        type: raw
      link_loss:
        description: The share of packets to drop, such as C(10%).
        type: raw
      link_rate:
        description: The rate, such as C(1Mbit).
        type: raw
      link_initcwnd:
        description: TCP's initial congestion window towards the peer, in segments.
        type: raw
      base_host:
        description: A fact of the C(base) role, which shows that it has run.
        type: dict
