---
title: Post-quantum handshakes between stacks
description: Which pairs finish an X25519MLKEM768 handshake, whose ClientHello spans packets, with and without Retry.
measure: handshake
impl: "all:all"
kem: x25519mlkem768
retry: [false, true]
# LSQUIC's client mostly aborts as it rewrites its Initial packets for ngtcp2's Retry. The trials run all the same.
expect_failure:
  - {impl: "lsquic:ngtcp2", retry: true}
quick:
  reps: 3
paper:
  reps: 25
