---
__link_request:
  link: "{{ link_profile }}"
  rtt: "{{ link_rtt }}"
  loss: "{{ link_loss }}"
  rate: "{{ link_rate }}"
  initcwnd: "{{ link_initcwnd }}"

__link_relay_recipe:
  name: relay
  toolchain: debian
  files: [relay]
  steps:
    - [mkdir, --parents, $PREFIX/bin]
    - [cc, -O2, -Wall, -Wextra, -Werror, -o, $PREFIX/bin/relay, relay/relay.c]
