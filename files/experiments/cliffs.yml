---
title: The sizes at which a certificate costs a round trip
description: The leaf grows in steps of less than one packet.
measure: handshake
impl: [quiche, lsquic, boringssl, openssl]
sig: ecdsap256
rtt: 50ms
cert_padding: [
  0, 1KB, 2KB, 3KB, 4KB, 5KB, 6KB, 7KB, 8KB, 9KB, 10KB, 11KB, 12KB, 13KB, 14KB, 15KB, 16KB, 17KB, 18KB, 19KB, 20KB,
  21KB, 22KB, 23KB, 24KB, 25KB, 26KB, 27KB, 28KB, 29KB, 30KB, 31KB, 32KB, 33KB, 34KB, 35KB, 36KB, 37KB, 38KB, 39KB,
  40KB,
]
quick:
  reps: 3
paper:
  reps: 25
