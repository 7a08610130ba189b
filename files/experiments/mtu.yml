---
title: MTU
description: Kempf et al.'s figure 5, and quiche, which they left out.
beside: kempf_figure_5
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche, msquic, nginx]
cipher: [aes128, noop]
mtu: [1500, 3000, 6000]
reference: {mtu: 1500}
quick:
  reps: 6
  size: 32MiB
paper:
  reps: 25
  size: 8GiB
