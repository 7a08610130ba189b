---
source: >-
  Raavi, Wuthier, Chandramouli, Zhou and Chang, "QUIC Protocol with Post-quantum Authentication" (2022),
  section 3.2
hardware: two virtual machines on one AMD host with 24 cores
measure: handshake
note: The paper does not say where its handshakes begin and end.
setup: {kem: x25519, mtu: 1500, chain: 1}
savings:
  - what: Dilithium2 over RSA-3072, on QUIC
    common: {impl: lsquic}
    cell: {sig: dilithium2}
    against: {sig: rsa3072}
    percent: 39.48
  - what: Falcon-512 over RSA-3072, on QUIC
    common: {impl: lsquic}
    cell: {sig: falcon512}
    against: {sig: rsa3072}
    percent: 6.07
  - what: Falcon-1024 over Falcon-512, on QUIC
    common: {impl: lsquic}
    cell: {sig: falcon1024}
    against: {sig: falcon512}
    percent: -69.46
  - what: Dilithium2 over RSA-3072, on TCP
    common: {impl: boringssl}
    cell: {sig: dilithium2}
    against: {sig: rsa3072}
    percent: 42.24
  - what: Falcon-512 over RSA-3072, on TCP
    common: {impl: boringssl}
    cell: {sig: falcon512}
    against: {sig: rsa3072}
    percent: 11.61
  - what: Falcon-1024 over Falcon-512, on TCP
    common: {impl: boringssl}
    cell: {sig: falcon1024}
    against: {sig: falcon512}
    percent: -76.27
  - what: QUIC over TCP, with Falcon-512
    common: {sig: falcon512}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 34.49
  - what: QUIC over TCP, with Falcon-1024
    common: {sig: falcon1024}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 37.01
