---
measure: handshake
reps: 1
impl: [quiche, lsquic, boringssl, openssl]
sig: ecdsap256
rtt: 100ms
sweeps:
  - {resumption: [psk, 0rtt], kem: x25519mlkem768, sig: [ecdsap256, mldsa87, slhdsasha2128f]}
  - {resumption: [none, psk], kem: x25519mlkem768, key_share: x25519}
  - {impl: [quiche, lsquic], cert_padding: [1KB, 2KB, 3KB, 4KB]}
  - {impl: [boringssl, openssl], cert_padding: [12KB, 13KB, 14KB, 15KB]}
