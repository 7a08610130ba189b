---
name: openssl
order: 100
label: OpenSSL
libraries: [openssl, provider]
transport: tcp
alpn: http/1.1
liboqs: true
native: [mlkem512, mlkem768, mlkem1024, x25519mlkem768, mldsa44, mldsa65, mldsa87]
without_aes_ni: "~0x200000000000000:~0x20000000000:~0x0:~0x0:~0x0"
features: [flush, initcwnd, duration]
supports:
  cipher: [aes128, aes256, chacha20, noop]
ignores: [retry, initial_size, hp, rcvbuf, sndbuf, io]
