---
measure: goodput
size: 24MiB
reps: 1
sweeps:
  - {impl: [quiche, lsquic, msquic, nginx], io: plain, mtu: 6000}
  - {impl: [quiche, msquic], rcvbuf: 16KiB, offload: none, size: 1MiB}
