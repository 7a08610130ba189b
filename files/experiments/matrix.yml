---
title: Every client against every server
description: Jaeger et al.'s figure 3 at default settings, and figure 10 with large buffers and native builds.
beside: jaeger_figure_3
measure: goodput
liboqs: always
hex_dump: true
impl: ["all:all", nginx]
sweeps:
  - {rcvbuf: default, build: generic}
  - {rcvbuf: 6656KiB, build: native}
reference: {rcvbuf: default, build: generic}
quick:
  reps: 3
  size: 64MiB
paper:
  reps: 50
  size: 8GB
