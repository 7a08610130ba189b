---
measure: goodput
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), section V-B'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8589934592, rcvbuf: 6815744, mtu: 1500, cc: cubic, cipher: aes128, hp: default}
claims:
  - what: AES without header protection
    stacks: [lsquic, msquic]
    cell: {cipher: aes128, hp: "off"}
    against: {cipher: aes128, hp: default}
    change: [-1, 1]
  - what: AES without header protection
    stacks: [quiche]
    cell: {cipher: aes128, hp: "off"}
    against: {cipher: aes128, hp: default}
    change: 2
  - what: ChaCha20 without header protection
    stacks: [lsquic, quiche, msquic]
    cell: {cipher: chacha20, hp: "off"}
    against: {cipher: chacha20, hp: default}
    change: [4, 6]
