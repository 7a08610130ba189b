---
title: How many more cores post-quantum handshakes take
description: One core of the server, with as many new connections as it will take.
measure: load
impl: [quiche, openssl]
liboqs: builtin
reference: {kem: x25519, sig: rsa2048}
sweeps:
  - {kem: [x25519, x25519mlkem768], sig: [rsa2048, ecdsap256]}
  - {kem: x25519, sig: rsa3072}
  - {kem: x25519mlkem768, sig: [mldsa44, mldsa65, mldsa87]}
quick:
  duration: 2s
  reps: 6
paper:
  duration: 10s
  reps: 25
