---
name: aioquic
order: 60
label: aioquic
client: [$PREFIX/bin/python3, $PREFIX/transfer.py]
server: [$PREFIX/bin/python3, $PREFIX/transfer.py]
patience: 4
bytes_per_second: 20000000
supports:
  kem: [x25519, p256, p384, x25519mlkem768]
  sig: [rsa2048, rsa3072, rsa4096, ecdsap256]
  cipher: [aes128, aes256, chacha20]
  cc: [cubic, reno]
  retry: [false, true]
  build: [generic]
reports: [cc]
note: aioquic's example server does not serve large files, so the programs are quiclab's.
