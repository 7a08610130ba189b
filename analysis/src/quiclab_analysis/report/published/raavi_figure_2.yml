---
source: >-
  Raavi, Wuthier, Chandramouli, Zhou and Chang, "QUIC Protocol with Post-quantum Authentication" (2022),
  section 3.3
hardware: two virtual machines on one AMD host with 24 cores
measure: handshake
note: The paper does not say where its handshakes begin and end, or in which directions it drops packets.
setup: {kem: x25519, mtu: 1500, chain: 1}
savings:
  - what: QUIC over TCP, with RSA-3072 at 5% loss
    common: {sig: rsa3072, loss: 5%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 69
  - what: QUIC over TCP, with RSA-3072 at 10% loss
    common: {sig: rsa3072, loss: 10%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 71.2
  - what: QUIC over TCP, with RSA-3072 at 20% loss
    common: {sig: rsa3072, loss: 20%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 65.7
  - what: QUIC over TCP, with RSA-3072 at 40% loss
    common: {sig: rsa3072, loss: 40%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 31.3
  - what: QUIC over TCP, with Dilithium2 at 5% loss
    common: {sig: dilithium2, loss: 5%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 73.2
  - what: QUIC over TCP, with Dilithium2 at 10% loss
    common: {sig: dilithium2, loss: 10%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 70.8
  - what: QUIC over TCP, with Dilithium2 at 20% loss
    common: {sig: dilithium2, loss: 20%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 67.4
  - what: QUIC over TCP, with Dilithium2 at 40% loss
    common: {sig: dilithium2, loss: 40%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 78.5
  - what: QUIC over TCP, with Dilithium5 at 5% loss
    common: {sig: dilithium5, loss: 5%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 69.1
  - what: QUIC over TCP, with Dilithium5 at 10% loss
    common: {sig: dilithium5, loss: 10%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 75.2
  - what: QUIC over TCP, with Dilithium5 at 20% loss
    common: {sig: dilithium5, loss: 20%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 81.6
  - what: QUIC over TCP, with Dilithium5 at 40% loss
    common: {sig: dilithium5, loss: 40%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 16.3
  - what: QUIC over TCP, with Falcon-512 at 5% loss
    common: {sig: falcon512, loss: 5%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 66.9
  - what: QUIC over TCP, with Falcon-512 at 10% loss
    common: {sig: falcon512, loss: 10%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 75.8
  - what: QUIC over TCP, with Falcon-512 at 20% loss
    common: {sig: falcon512, loss: 20%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 67.6
  - what: QUIC over TCP, with Falcon-512 at 40% loss
    common: {sig: falcon512, loss: 40%}
    cell: {impl: lsquic}
    against: {impl: boringssl}
    percent: 73.5
