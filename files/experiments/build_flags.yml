---
title: Build flags
description: Jaeger et al.'s figure 9 for these hosts. A generic build, and one for their own CPU.
beside: jaeger_figure_9
measure: goodput
liboqs: always
hex_dump: true
io: plain
impl: [lsquic, quiche]
build: [generic, native]
quick:
  reps: 6
  size: 128MiB
paper:
  reps: 50
  size: 8GB
