---
# For each stack: the median TTFB in ms, then the packets of the client and of the server.
# Two rows have no packet counts for quiche, which the copy of the paper that was read lacks.
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), table II'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
measure: handshake
axis: kem
fixed: {sig: rsa2048, cipher: aes128}
setup: {io: plain, size: 1, mtu: 1500, cc: cubic, retry: false, initial_size: default}
rows:
  x25519:
    lsquic: [3.91, 3, 3]
    quiche: [3.57, 3, 3]
  kyber512:
    lsquic: [4.08, 3, 3]
    quiche: [3.39, 3, 3]
    sizes: {public_key: 800}
  bikel1:
    lsquic: [6.59, 4, 4]
    quiche: [5.86, 4, 5]
  hqc128:
    lsquic: [5.57, 5, 6]
    quiche: [4.21, 5, 8]
    sizes: {public_key: 2249}
  p256:
    lsquic: [3.90, 3, 3]
    quiche: [3.49, 3, 3]
  p256_kyber512:
    lsquic: [4.43, 3, 3]
    quiche: [3.74, 3, 3]
  p256_bikel1:
    lsquic: [6.95, 4, 4]
    quiche: [6.27, 4, 5]
  p256_hqc128:
    lsquic: [5.99, 5, 6]
    quiche: [4.52, 5, 8]
  kyber768:
    lsquic: [4.23, 4, 3]
    quiche: [3.78]
  bikel3:
    lsquic: [11.75, 5, 5]
    quiche: [10.49, 5, 6]
  hqc192:
    lsquic: [7.57, 6, 10]
    quiche: [4.81, 7, 12]
  p384:
    lsquic: [7.36, 3, 3]
    quiche: [6.76, 3, 3]
  p384_kyber768:
    lsquic: [8.99, 4, 4]
    quiche: [8.67, 4, 5]
  p384_bikel3:
    lsquic: [16.69, 5, 5]
    quiche: [15.14, 6, 7]
  p384_hqc192:
    lsquic: [12.42, 7, 10]
    quiche: [9.44, 7, 12]
  kyber1024:
    lsquic: [4.43, 4, 4]
    quiche: [3.81]
  bikel5:
    lsquic: [22.27, 7, 7]
    quiche: [20.08, 7, 8]
  hqc256:
    lsquic: [10.15, 9, 15]
    quiche: [6.04, 10, 17]
  p521:
    lsquic: [12.24, 3, 3]
    quiche: [11.86, 3, 3]
  p521_kyber1024:
    lsquic: [15.98, 4, 4]
    quiche: [15.12, 4, 5]
  p521_bikel5:
    lsquic: [33.67, 7, 7]
    quiche: [31.99, 7, 8]
  p521_hqc256:
    lsquic: [22.11, 9, 15]
    quiche: [17.78, 10, 17]
claims:
  - what: Kyber1024 against X25519
    stacks: [lsquic, quiche]
    cell: {kem: kyber1024}
    against: {kem: x25519}
    words: only slightly slower
    change: [-5, 13]
  - what: Kyber768 against HQC-192, the next fastest on its level
    stacks: [lsquic, quiche]
    cell: {kem: kyber768}
    against: {kem: hqc192}
    direction: less
  - what: BIKE-L5 against HQC-256, the next slowest on its level
    stacks: [lsquic, quiche]
    cell: {kem: bikel5}
    against: {kem: hqc256}
    direction: more
  - what: Kyber512 with P-256 against without
    stacks: [lsquic, quiche]
    cell: {kem: p256_kyber512}
    against: {kem: kyber512}
    words: only slightly slower
    change: [5, 10]
  - what: Kyber768 with P-384 against without
    stacks: [lsquic, quiche]
    cell: {kem: p384_kyber768}
    against: {kem: kyber768}
    direction: more
