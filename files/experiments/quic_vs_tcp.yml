---
title: QUIC against TCP
description: Raavi et al.'s figure 1.
beside: raavi_figure_1
measure: handshake
liboqs: always
hex_dump: true
impl: [lsquic, boringssl]
sig: [rsa3072, dilithium2, dilithium3, dilithium5, falcon512, falcon1024]
quick:
  reps: 50
paper:
  reps: 1000
