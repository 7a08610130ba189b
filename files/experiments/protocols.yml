---
title: Does HTTP/3 beat HTTP/2 for a page?
description: >-
  A first visit to a page of 30 objects on one connection, over HTTP/1.1, HTTP/2 and HTTP/3. Every protocol has the same
  algorithms, certificates and flow-control windows, and its time starts with its first packet.
measure: handshake
link: [fibre, 4g, geo]
protocol: [h1, h2, h3]
reference: {protocol: h2}
objects: 30
size: 20KiB
kem: x25519mlkem768
sig: ecdsap256
chain: 2
scts: 2
quick:
  reps: 12
paper:
  reps: 100
with_service:
  size: 1
  sig: rsa2048
  chain: 1
  scts: 0
