---
title: A post-quantum migration, step by step
description: >-
  Each step keeps the ones before it. The server sends a leaf with two timestamps and one intermediate, and the
  algorithms are the TLS libraries' own.
measure: handshake
metric: first_byte_ms
impl: [quiche, openssl]
liboqs: builtin
chain: 2
scts: 2
resumption: [none, psk]
rtt: [20ms, 80ms, 200ms]
rate: 50Mbit
sweeps:
  - {label: today's chain, kem: x25519, sig: ecdsap256, issuer_sig: ecdsap384, root_sig: rsa4096}
  - {label: hybrid key exchange, kem: x25519mlkem768, sig: ecdsap256, issuer_sig: ecdsap384, root_sig: rsa4096}
  - {label: ML-DSA leaf, kem: x25519mlkem768, sig: mldsa44, issuer_sig: ecdsap384, root_sig: rsa4096}
  - {label: ML-DSA chain, kem: x25519mlkem768, sig: mldsa44, issuer_sig: mldsa44, root_sig: mldsa65}
  - {label: SLH-DSA root, kem: x25519mlkem768, sig: mldsa44, issuer_sig: mldsa44, root_sig: slhdsasha2128s}
quick:
  reps: 8
paper:
  reps: 100
