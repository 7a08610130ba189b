---
title: Offloads
description: Jaeger et al.'s figure 8. The interface's offloads, turned on one after another.
beside: jaeger_figure_8
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche, nginx]
rcvbuf: 208KiB
offload: [none, gso, gso+gro, gso+gro+tso]
quick:
  reps: 6
  size: 32MiB
paper:
  reps: 50
  size: 8GB
