---
title: ML-KEM in BoringSSL, OpenSSL, AWS-LC and liboqs
description: >-
  TLS over TCP. rustls is on AWS-LC, and liboqs runs in BoringSSL. Each library's own X25519 is its reference.
measure: handshake
sig: ecdsap256
kem: [x25519, x25519mlkem768, mlkem1024]
sweeps:
  - {impl: [boringssl, openssl, rustls], liboqs: builtin}
  - {impl: boringssl, liboqs: 0.13.0}
quick:
  reps: 50
paper:
  reps: 1000
