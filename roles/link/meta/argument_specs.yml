---
argument_specs:
  main:
    short_description: Emulate a slow or lossy link between two hosts
    description:
      - Run it on both hosts, after the C(base) role. C(playbooks/restore.yml) undoes it.
      - Loss and rate hold for each direction. A run also probes the link, which this role alone does not.
    options:
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      quiclab_address:
        description: Its address with the prefix length.
        type: str
        required: true
      link_peer:
        description: The other host's address on the test link.
        type: str
        required: true
      link_emulates:
        description: Whether this is the one of the two hosts that holds the packets up, in both directions.
        type: bool
        required: true
      link_profile:
        description: C(direct) or a profile, such as C(lte_m).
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
