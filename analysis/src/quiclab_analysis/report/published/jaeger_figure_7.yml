---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-D'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8000000000, rcvbuf: 212992, mtu: 1500, cc: cubic, cipher: aes128}
claims:
  - what: AES without AES-NI against with it
    stacks: [lsquic]
    cell: {cipher: aes128, aes_ni: false}
    against: {cipher: aes128, aes_ni: true}
    change: -11
  - what: AES without AES-NI against with it
    stacks: [quiche]
    cell: {cipher: aes128, aes_ni: false}
    against: {cipher: aes128, aes_ni: true}
    change: -51
  - what: ChaCha20 against AES-NI
    stacks: [lsquic, quiche]
    cell: {cipher: chacha20, aes_ni: true}
    against: {cipher: aes128, aes_ni: true}
    words: the same
    change: [-1, 1]
  - what: AES-NI against ChaCha20
    stacks: [nginx]
    cell: {cipher: aes128, aes_ni: true}
    against: {cipher: chacha20, aes_ni: true}
    words: three times as high
    change: [150, 250]
