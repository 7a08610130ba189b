---
title: Key exchanges
description: Kempf et al.'s table II and figure 6, with an RSA-2048 certificate.
beside: kempf_table_2
measure: handshake
liboqs: always
hex_dump: true
impl: [lsquic, quiche]
sig: rsa2048
kem: [
  x25519, kyber512, bikel1, hqc128, p256, p256_kyber512, p256_bikel1, p256_hqc128,
  kyber768, bikel3, hqc192, p384, p384_kyber768, p384_bikel3, p384_hqc192,
  kyber1024, bikel5, hqc256, p521, p521_kyber1024, p521_bikel5, p521_hqc256,
]
quick:
  reps: 7
paper:
  reps: 25
  io: plain
