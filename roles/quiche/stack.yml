---
name: quiche
order: 10
label: quiche
libraries: [boringssl]
transport: udp
alpn: h3
contract: 2
liboqs: true
builtin: [mlkem1024, x25519mlkem768, mldsa44, mldsa65, mldsa87]
without_aes_ni: "~0x200000000000000"
features: [initcwnd, direction, workload, service]
supports:
  cipher: [aes128, aes256, chacha20, noop]
