---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-B'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
note: The figure prints no numbers. The text finds packet I/O the largest part of both servers.
setup: {io: plain, size: 8000000000, rcvbuf: 212992, mtu: 1500, cc: cubic, cipher: aes128}
largest:
  - {stack: lsquic, cell: {}, side: server, category: packet_io}
  - {stack: quiche, cell: {}, side: server, category: packet_io}
