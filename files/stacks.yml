---
# The built-in stacks. Each has a role of the same name, which installs bin/endpoint.
#
#   label      The spelling in reports.
#   build      That role and its build, if they have another name.
#   transport  `udp` or `tcp`.
#   alpn       The application protocol. A client and a server must share it.
#   liboqs     Whether its TLS library can load liboqs.
#   native     The post-quantum algorithms that its TLS library has by itself, and does not take from liboqs.
#   features   Which of the axes `flush`, `initcwnd` and `duration` it has.
#   libraries  The builds whose static libraries it links. A profile tells them apart by these.
#   supports   For each axis named, the values that the stack has. Any other makes a cell `unsupported`.
#   ignores    Axes that mean nothing to it. They stay empty in its results.
#   without_aes_ni  The OPENSSL_ia32cap that turns the CPU's AES instructions off in its TLS library.
#   note       What a reader of its results must know.

quiche:
  label: quiche
  libraries: [boringssl]
  transport: udp
  alpn: h3
  liboqs: true
  without_aes_ni: "~0x200000000000000"
  features: [initcwnd]
  supports:
    cipher: [aes128, aes256, chacha20, noop]

lsquic:
  label: LSQUIC
  libraries: [boringssl, lsquic]
  transport: udp
  alpn: h3
  liboqs: true
  without_aes_ni: "~0x200000000000000"
  supports:
    cipher: [aes128, aes256, chacha20, noop]
    cc: [cubic, bbr]
  note: >-
    LSQUIC comes from a third party's package, bun_lsquic_sys, which stubs out gQUIC, makes SNI optional
    and changes the send path. Upstream's LSQUIC may behave differently.

msquic:
  label: MsQuic
  libraries: [quictls, libmsquic]
  transport: udp
  alpn: hq-interop
  liboqs: false
  # OpenSSL clears every word that the mask leaves out, and VAES would stand in for AES-NI.
  without_aes_ni: "~0x200000000000000:~0x20000000000"
  supports:
    cc: [cubic, bbr]
    initial_size: [default]
  note: MsQuic speaks HTTP/0.9 and runs on one thread. Its packets are at most 16 KiB.

nginx:
  label: nginx
  libraries: [openssl, curl, libnginx]
  transport: tcp
  alpn: http/1.1
  liboqs: false
  native: &openssl [mlkem512, mlkem768, mlkem1024, x25519mlkem768, mldsa44, mldsa65, mldsa87]
  without_aes_ni: &mask "~0x200000000000000:~0x20000000000:~0x0:~0x0:~0x0"
  supports:
    cipher: [aes128, aes256, chacha20, noop]
  ignores: &quic [retry, initial_size, hp, rcvbuf, sndbuf, io]
  note: The TCP baseline. Its client is libcurl, and the kernel sizes its socket buffers.

boringssl:
  label: BoringSSL
  build: boringssl_tcp
  libraries: [boringssl]
  transport: tcp
  alpn: http/1.1
  liboqs: true
  without_aes_ni: "~0x200000000000000"
  features: [initcwnd, duration]
  supports:
    cipher: [aes128, aes256, chacha20, noop]
  ignores: *quic

openssl:
  label: OpenSSL
  build: openssl_tcp
  libraries: [openssl, provider]
  transport: tcp
  alpn: http/1.1
  liboqs: true
  native: *openssl
  without_aes_ni: *mask
  features: [flush, initcwnd, duration]
  supports:
    cipher: [aes128, aes256, chacha20, noop]
  ignores: *quic
