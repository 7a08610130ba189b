---
name: quic-go
order: 50
label: quic-go
client: [$PREFIX/bin/quic_go]
server: [$PREFIX/bin/quic_go]
supports:
  kem: [x25519, p256, p384, p521, x25519mlkem768]
  sig: [rsa2048, rsa3072, rsa4096, ecdsap256]
  retry: [false, true]
  build: [generic]
note: quic-go's programs fix their ports and paths, so these are quiclab's. Its congestion control is Reno.
