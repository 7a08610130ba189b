---
title: AEAD ciphers
description: Kempf et al.'s figure 3. NOOP and NOENC show what packet protection costs.
beside: kempf_figure_3
measure: goodput
liboqs: always
hex_dump: true
io: plain
sweeps:
  - impl: [lsquic, quiche, msquic, nginx]
    cipher: [aes128, aes256, chacha20, noop]
  - impl: msquic
    cipher: noenc
quick:
  reps: 6
  size: 64MiB
paper:
  reps: 25
  size: 8GiB
