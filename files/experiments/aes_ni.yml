---
title: AES-NI
description: Jaeger et al.'s figure 7. AES with and without the CPU's instructions for it, and ChaCha20.
beside: jaeger_figure_7
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche, nginx]
rcvbuf: 208KiB
sweeps:
  - cipher: aes128
    aes_ni: [true, false]
  - cipher: chacha20
quick:
  reps: 6
  size: 64MiB
paper:
  reps: 50
  size: 8GB
