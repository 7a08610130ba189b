---
name: boringssl
order: 90
label: BoringSSL
libraries: [boringssl]
transport: tcp
alpn: http/1.1
contract: 2
liboqs: true
builtin: [mlkem1024, x25519mlkem768, mldsa44, mldsa65, mldsa87]
without_aes_ni: "~0x200000000000000"
features: [initcwnd, duration, direction, workload, service]
supports:
  cipher: [aes128, aes256, chacha20, noop]
ignores: [retry, initial_size, hp, rcvbuf, sndbuf, io]
