---
name: boringssl
order: 90
label: BoringSSL
libraries: [boringssl]
transport: tcp
alpn: http/1.1
liboqs: true
without_aes_ni: "~0x200000000000000"
features: [initcwnd, duration]
supports:
  cipher: [aes128, aes256, chacha20, noop]
ignores: [retry, initial_size, hp, rcvbuf, sndbuf, io]
