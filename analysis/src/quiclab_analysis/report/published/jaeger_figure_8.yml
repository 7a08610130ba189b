---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-E'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8000000000, rcvbuf: 212992, mtu: 1500, cc: cubic, cipher: aes128}
claims:
  - what: GSO and GRO against no offload
    stacks: [lsquic, quiche]
    cell: {offload: gso+gro}
    against: {offload: none}
    words: no change
    change: [-1, 1]
  - what: TSO added to GSO and GRO
    stacks: [nginx]
    cell: {offload: gso+gro+tso}
    against: {offload: gso+gro}
    words: a large gain
    direction: more
  - what: The client's CPU without offloads [%]
    stacks: [lsquic]
    metric: client_cpu_percent
    cell: {offload: none}
    value: 82
  - what: The client's CPU with GSO and GRO [%]
    stacks: [lsquic]
    metric: client_cpu_percent
    cell: {offload: gso+gro}
    value: 92
  - what: The client's CPU without offloads [%]
    stacks: [quiche]
    metric: client_cpu_percent
    cell: {offload: none}
    value: 77
  - what: The client's CPU with GSO and GRO [%]
    stacks: [quiche]
    metric: client_cpu_percent
    cell: {offload: gso+gro}
    value: 84
