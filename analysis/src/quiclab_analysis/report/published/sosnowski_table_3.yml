---
# `printed` has the handshakes a second and the ms of CPU of server and client. `crypto` is libcrypto's percent,
# where the paper's largest share is libcrypto's.
source: >-
  Sosnowski, Wiedner, Hauser, Steger, Schoinianakis, Gallenmüller and Carle,
  "The Performance of Post-Quantum TLS 1.3" (2023), table 3
hardware: two Intel Xeon D-1518 hosts on a 10 Gbit/s link, with a fork of OpenSSL 1.1.1
measure: handshake
note: The paper's rates were taken under perf, and its fork has BIKE's client in libssl.
stack: openssl
setup: {flush: early, duration: 1min, link: direct, mtu: 1500, chain: 1}
costs:
  - {cell: {kem: x25519, sig: rsa2048}, printed: [402, 3.1, 1.9], crypto: {server: 77.37, client: 45.54}}
  - {cell: {kem: kyber512, sig: dilithium2}, printed: [473, 1.6, 1.7], crypto: {server: 49.71, client: 40.63}}
  - {cell: {kem: bikel1, sig: dilithium2}, printed: [231, 1.8, 6.5], crypto: {server: 48.17}}
  - {cell: {kem: kyber512, sig: sphincs128}, printed: [59, 24.1, 5.1], crypto: {server: 95.62, client: 77.24}}
  - {cell: {kem: hqc128, sig: falcon512}, printed: [370, 2.3, 2.5], crypto: {server: 59.29, client: 35.98}}
  - {cell: {kem: p256_kyber512, sig: dilithium2}, printed: [382, 2.0, 2.2], crypto: {server: 54.87, client: 48.25}}
  - {cell: {kem: kyber768, sig: dilithium3}, printed: [403, 1.8, 1.9], crypto: {server: 53.26, client: 44.49}}
  - {cell: {kem: kyber1024, sig: dilithium5}, printed: [419, 2.0, 2.3], crypto: {server: 54.2, client: 48.83}}
claims:
  - what: The server's CPU time, Kyber512 and Dilithium2 against X25519 and RSA-2048
    stacks: [openssl]
    cell: {kem: kyber512, sig: dilithium2}
    against: {kem: x25519, sig: rsa2048}
    metric: server_cpu_ms_per_handshake
    direction: less
  - what: The server's CPU time, SPHINCS+-128f against Dilithium2
    stacks: [openssl]
    cell: {kem: kyber512, sig: sphincs128}
    against: {kem: kyber512, sig: dilithium2}
    metric: server_cpu_ms_per_handshake
    direction: more
  - what: The client's CPU time, BIKE-L1 against Kyber512
    stacks: [openssl]
    cell: {kem: bikel1, sig: dilithium2}
    against: {kem: kyber512, sig: dilithium2}
    metric: client_cpu_ms_per_handshake
    direction: more
