---
measure: goodput
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), section V-A'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8589934592, rcvbuf: 6815744, mtu: 1500, cc: cubic, cipher: aes128, hp: default}
claims:
  - what: AES-256 against AES-128
    stacks: [lsquic, quiche, msquic, nginx]
    cell: {cipher: aes256}
    against: {cipher: aes128}
    words: no noticeable difference
    change: [-1, 1]
  - what: ChaCha20 against AES-128
    stacks: [lsquic, quiche, msquic]
    cell: {cipher: chacha20}
    against: {cipher: aes128}
    change: [-16, -9]
  - what: NOOP against AES-128
    stacks: [lsquic, quiche, msquic]
    cell: {cipher: noop}
    against: {cipher: aes128}
    change: [10, 20]
  - what: NOOP against AES-128
    stacks: [nginx]
    cell: {cipher: noop}
    against: {cipher: aes128}
    change: 12
  - what: NOENC against NOOP
    stacks: [msquic]
    cell: {cipher: noenc}
    against: {cipher: noop}
    change: 13.6
  - what: Goodput with NOENC [Mbit/s]
    stacks: [msquic]
    cell: {cipher: noenc}
    value: 4782
