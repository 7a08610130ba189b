---
title: What post-quantum TLS adds to a page's time
description: A first visit on a broadband link, with the chains of the preset migration.
measure: handshake
metric: last_byte_ms
impl: [quiche, openssl]
liboqs: builtin
chain: 2
scts: 2
rtt: 40ms
rate: 50Mbit
size: [1KiB, 10KiB, 50KiB, 200KiB, 1MiB, 4MiB]
sweeps:
  - {label: today's chain, kem: x25519, sig: ecdsap256, issuer_sig: ecdsap384, root_sig: rsa4096}
  - {label: hybrid key exchange, kem: x25519mlkem768, sig: ecdsap256, issuer_sig: ecdsap384, root_sig: rsa4096}
  - {label: ML-DSA chain, kem: x25519mlkem768, sig: mldsa44, issuer_sig: mldsa44, root_sig: mldsa65}
quick:
  reps: 8
paper:
  reps: 100
