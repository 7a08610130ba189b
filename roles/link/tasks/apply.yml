---
- name: Configure the route and link emulation
  quiclab.testbed.link:
    interface: "{{ quiclab_interface }}"
    address: "{{ quiclab_address }}"
    peer: "{{ link_peer }}"
    emulates: "{{ link_emulates }}"
    splits: "{{ link_splits | default(false) }}"
    request: "{{ link_request }}"
    relay: "{{ build_installed.relay.prefix ~ '/bin/relay' if 'relay' in build_installed else omit }}"
    run: "{{ link_run | default(omit) }}"
  register: link_applied
