---
title: QUIC against TCP under loss
description: Raavi et al.'s figure 2. Here the loss holds for each direction.
beside: raavi_figure_2
measure: handshake
liboqs: always
hex_dump: true
impl: [lsquic, boringssl]
loss: [0%, 5%, 10%, 20%, 40%]
reference: {sig: rsa3072}
quick:
  reps: 6
  sig: [rsa3072, dilithium2]
  deadline: 8s
paper:
  reps: 1000
  sig: [rsa3072, dilithium2, dilithium5, falcon512]
