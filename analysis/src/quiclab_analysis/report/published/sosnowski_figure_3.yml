---
source: >-
  Sosnowski, Wiedner, Hauser, Steger, Schoinianakis, Gallenmüller and Carle,
  "The Performance of Post-Quantum TLS 1.3" (2023), section 5.2
hardware: two Intel Xeon D-1518 hosts on a 10 Gbit/s link, with a fork of OpenSSL 1.1.1
measure: handshake
note: The paper prints no deviation, only its largest gain from flushing early.
stack: openssl
setup: {duration: 1min, link: direct, mtu: 1500, chain: 1}
baseline: {kem: x25519, sig: rsa2048}
largest_gain_ms: 7.4
