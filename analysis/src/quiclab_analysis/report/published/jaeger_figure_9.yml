---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-F'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8000000000, rcvbuf: 6815744, mtu: 1500, cc: cubic, cipher: aes128}
note: The paper measured five kinds of CPU, with larger buffers than the default.
claims:
  - what: Native build against generic
    stacks: [lsquic]
    cell: {build: native}
    against: {build: generic}
    change: [14, 20]
  - what: Native build against generic
    stacks: [quiche]
    cell: {build: native}
    against: {build: generic}
    words: hardly any effect
    change: [-1, 1]
