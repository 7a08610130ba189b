---
measure: handshake
impl: [chromium, firefox]
protocol: [h2, h3]
chain: 2
kem: x25519mlkem768
sig: ecdsap256
reps: 2
sweeps:
  - kem: [x25519mlkem768, p384, mlkem1024]
  - sig: mldsa44
  - issuer_sig: mldsa44
  - resumption: psk
