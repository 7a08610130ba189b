---
measure: goodput
source: 'Jaeger, Zirngibl, Kempf, Ploch and Carle, "QUIC on the Highway" (2023), section IV-A'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
setup: {io: plain, size: 8000000000, mtu: 1500, cc: cubic, cipher: aes128}
note: The paper's pairs range from 52 Mbit/s, for picoquic with mvfst, to 3,004. Its TCP client is wget.
claims:
  - {what: The fastest pair, stacks: [lsquic], cell: {build: generic}, value: 3004}
  - {what: The slowest library, stacks: [aioquic], cell: {build: generic}, words: the lowest goodput}
  - {what: TLS over TCP, stacks: [nginx], cell: {build: generic}, value: 8010}
