---
measure: goodput
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), section V-D'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8589934592, rcvbuf: 6815744, mtu: 1500, cc: cubic, cipher: aes128, hp: default}
note: >-
  The paper gives the sizes of whole packets or frames, and quiclab the UDP payload, which is 28 to 42 bytes less.
  So sizes are shown and not judged.
claims:
  - what: MTU 3000 against 1500
    stacks: [lsquic, msquic]
    cell: {mtu: 3000}
    against: {mtu: 1500}
    words: almost +40%
    change: [35, 40]
  - what: Mean packet size at MTU 1500 [B]
    stacks: [lsquic, msquic]
    metric: server_mean_packet_bytes
    cell: {mtu: 1500}
    words: at least 1498
  - what: Mean packet size at MTU 3000 [B]
    stacks: [lsquic]
    metric: server_mean_packet_bytes
    cell: {mtu: 3000}
    words: around 2350
  - what: Mean packet size at MTU 3000 [B]
    stacks: [msquic]
    metric: server_mean_packet_bytes
    cell: {mtu: 3000}
    words: 2953 to 2999
  - what: Mean packet size at MTU 6000 [B]
    stacks: [lsquic]
    metric: server_mean_packet_bytes
    cell: {mtu: 6000}
    words: "3510"
  - what: Mean packet size at MTU 6000 [B]
    stacks: [msquic]
    metric: server_mean_packet_bytes
    cell: {mtu: 6000}
    words: more than 5960
