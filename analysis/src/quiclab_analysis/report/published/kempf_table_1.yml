---
measure: goodput
source: 'Kempf, Gauder, Jaeger, Zirngibl and Carle, "A Quantum of QUIC" (2024), table I'
hardware: two AMD EPYC 7543 hosts on a 10 Gbit/s link
note: On a virtual link the sender also runs the receiver's network stack, which makes every other share smaller.
setup: {io: plain, size: 8589934592, rcvbuf: 6815744, mtu: 1500, cc: cubic, hp: default}
categories: [packet_protection, header_protection]
shares:
  - {stack: lsquic, cell: {cipher: aes128}, client: [16.83, 0.31], server: [14.83, 0.08]}
  - {stack: quiche, cell: {cipher: aes128}, client: [15.30, 2.45], server: [14.75, 0.92]}
  - {stack: msquic, cell: {cipher: aes128}, client: [16.79, 0.68], server: [27.25, 0.66]}
  - {stack: lsquic, cell: {cipher: chacha20}, client: [21.68, 3.29], server: [20.40, 2.71]}
  - {stack: quiche, cell: {cipher: chacha20}, client: [21.02, 4.49], server: [20.37, 3.32]}
  - {stack: msquic, cell: {cipher: chacha20}, client: [29.12, 3.69], server: [43.32, 5.23]}
  - {stack: lsquic, cell: {cipher: noop}, client: [3.11, 0.03], server: [2.96, 0.01]}
  - {stack: quiche, cell: {cipher: noop}, client: [1.91, 2.07], server: [1.35, 0.07]}
  - {stack: msquic, cell: {cipher: noop}, client: [1.94, 0.59], server: [2.54, 0.01]}
  - {stack: msquic, cell: {cipher: noenc}, client: [0.37, 0.52], server: [0.05, 0.01]}
