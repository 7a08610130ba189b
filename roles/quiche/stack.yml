---
name: quiche
order: 10
label: quiche
libraries: [boringssl]
transport: udp
alpn: h3
liboqs: true
without_aes_ni: "~0x200000000000000"
features: [initcwnd]
supports:
  cipher: [aes128, aes256, chacha20, noop]
