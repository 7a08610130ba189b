---
title: What do browsers negotiate, and what does it cost them?
description: >-
  Chromium and Firefox make a first visit over HTTP/2 and HTTP/3. Each server accepts one group and has one chain. A
  browser sends its hybrid key share to the classical server too, so the ratio of the hybrid server is only what the
  browser pays once a server accepts that share. What a browser refuses is a finding, and does not fail the run.
measure: handshake
# Each ratio is within one protocol, so the capture's time of the handshake serves.
metric: ttfb_ms
impl: [chromium, firefox]
protocol: [h2, h3]
link: [fibre, 4g]
chain: 2
scts: 2
reference: {kem: x25519, sig: ecdsap256}
sweeps:
  - {label: classical, kem: x25519, sig: ecdsap256}
  - {label: hybrid, kem: x25519mlkem768, sig: ecdsap256}
  - {label: hybrid with an ML-DSA chain, kem: x25519mlkem768, sig: mldsa44}
  # These show what happens if the server accepts no group for which the browser has sent a key share.
  - {label: P-384 alone, kem: p384, sig: ecdsap256}
  - {label: ML-KEM-1024 alone, kem: mlkem1024, sig: ecdsap256}
quick:
  reps: 8
paper:
  reps: 100
# A service picks from all that a browser offers, and has its own certificate.
with_service:
  chain: 1
  scts: 0
  reference: none
  sweeps:
    - {kem: any}
