---
measure: goodput
size: 256MiB
reps: 1
perf: true
impl: [quiche, lsquic, msquic, nginx]
sweeps:
  - cipher: [aes128, noop]
  - {impl: [quiche, lsquic, msquic], cipher: chacha20, hp: [default, "off"]}
