---
title: The cost of protection
description: Kempf et al.'s table I. The share of CPU time that packet and header protection take.
beside: kempf_table_1
measure: goodput
liboqs: always
hex_dump: true
io: plain
perf: true
sweeps:
  - impl: [lsquic, quiche, msquic]
    cipher: [aes128, chacha20, noop]
  - impl: msquic
    cipher: noenc
quick:
  reps: 6
  size: 128MiB
paper:
  reps: 25
  size: 8GiB
