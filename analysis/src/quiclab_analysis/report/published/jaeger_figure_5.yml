---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-C'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8000000000, rcvbuf: 212992, mtu: 1500, cc: cubic, cipher: aes128}
note: >-
  The paper's text does not name its largest buffer, and says that goodput is stable from 16 times the default.
  Here 32 times the default stands for it. Counts depend on the size of the download.
claims:
  - what: Large buffer against the default
    stacks: [lsquic]
    cell: {rcvbuf: 6815744}
    against: {rcvbuf: 212992}
    change: 8.7
  - what: Large buffer against the default
    stacks: [quiche]
    cell: {rcvbuf: 6815744}
    against: {rcvbuf: 212992}
    change: 3
  - what: Goodput with a large buffer [Mbit/s]
    stacks: [lsquic]
    cell: {rcvbuf: 6815744}
    value: 3250
  - what: Goodput with a large buffer [Mbit/s]
    stacks: [quiche]
    cell: {rcvbuf: 6815744}
    value: 2530
  - what: The client's ACKs, large buffer against the default
    stacks: [lsquic]
    metric: client_acks_sent
    cell: {rcvbuf: 6815744}
    against: {rcvbuf: 212992}
    change: -74
  - what: The client's ACKs, large buffer against the default
    stacks: [quiche]
    metric: client_acks_sent
    cell: {rcvbuf: 6815744}
    against: {rcvbuf: 212992}
    words: no difference
    change: [-1, 1]
  - what: Loss with the default buffer [%]
    stacks: [lsquic]
    metric: server_loss_percent
    cell: {rcvbuf: 212992}
    value: 0.2
  - what: Loss with the default buffer [%]
    stacks: [quiche]
    metric: server_loss_percent
    cell: {rcvbuf: 212992}
    value: 0.1
