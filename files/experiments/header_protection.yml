---
title: Header protection
description: Kempf et al.'s figure 4. Each cipher with its own header protection, and with none.
beside: kempf_figure_4
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche, msquic]
cipher: [aes128, chacha20]
hp: [default, "off"]
reference: {hp: default}
quick:
  reps: 6
  size: 64MiB
paper:
  reps: 25
  size: 8GiB
