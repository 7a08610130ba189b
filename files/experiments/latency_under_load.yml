---
title: The rate of new connections at which latency turns up
description: One core of the server. Each rate is offered whatever the server does.
measure: load
impl: [quiche, openssl]
liboqs: builtin
connections: 256
arrival: [300/s, 600/s, 1000/s, 1500/s, 2000/s, 3000/s, 4500/s, 7000/s]
sweeps:
  - {label: X25519 with RSA-2048, kem: x25519, sig: rsa2048}
  - {label: X25519MLKEM768 with ML-DSA-44, kem: x25519mlkem768, sig: mldsa44}
quick:
  duration: 4s
  reps: 3
paper:
  duration: 20s
  reps: 10
