---
title: CPU time by category
description: Jaeger et al.'s figure 4, for the client too, and with and without idle time.
beside: jaeger_figure_4
measure: goodput
liboqs: always
hex_dump: true
io: plain
perf: true
impl: [lsquic, quiche]
rcvbuf: 208KiB
quick:
  reps: 6
  size: 256MiB
paper:
  reps: 50
  size: 8GB
