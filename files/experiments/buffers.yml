---
title: Receive buffers
description: Jaeger et al.'s figures 5 and 6, in multiples of Linux's default of 208 KiB.
beside: jaeger_figure_5
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche]
rcvbuf: [104KiB, 208KiB, 416KiB, 832KiB, 1664KiB, 3328KiB, 6656KiB]
reference: {rcvbuf: 208KiB}
quick:
  reps: 6
  size: 64MiB
paper:
  reps: 50
  size: 8GB
