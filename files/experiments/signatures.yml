---
title: Signatures
description: Kempf et al.'s table III, with X25519.
beside: kempf_table_3
measure: handshake
liboqs: always
hex_dump: true
impl: [lsquic, quiche]
kem: x25519
sig: [
  rsa1024, rsa2048, rsa4096, falcon512, sphincssha2128s, sphincssha2128f, sphincsshake128s, sphincsshake128f,
  dilithium3, sphincssha2192s, sphincssha2192f, sphincsshake192s, sphincsshake192f,
  dilithium5, falcon1024, sphincssha2256s, sphincssha2256f, sphincsshake256s, sphincsshake256f,
]
reference: {sig: rsa2048}
# Their flights are longer than the 64 packets that LSQUIC numbers in a handshake. The trials run all the same.
expect_failure:
  - {impl: lsquic, sig: [sphincssha2192f, sphincsshake192f, sphincssha2256f, sphincsshake256f]}
quick:
  reps: 3
paper:
  reps: 25
  io: plain
