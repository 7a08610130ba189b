---
# The built-in stacks. Each has a role of the same name, which installs bin/endpoint or its programs.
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
#   patience   A factor for the deadline of a slow stack.
#   bytes_per_second  Its usual speed, for the estimate of a run's time.
#   client, server, environment  For a stack's own programs; see docs/own-stack.md.
#   reports    The axes whose value its server must print, as `quiclab: cc=cubic`.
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
  note: The pinned MsQuic is a beta. It speaks HTTP/0.9 and runs on one thread. Its packets are at most 16 KiB.

picoquic:
  label: picoquic
  client: [$PREFIX/bin/picoquicdemo, -a, h3, -n, $SERVERNAME, -t, $CERTS/ca.pem, -o, $DOWNLOADS, "-8",
           -C, $CIPHER, -T, $LOGS/tickets, -N, $LOGS/tokens, $IP, $PORT, /$FILE]
  server: [$PREFIX/bin/picoquicdemo, -p, $PORT, -c, $CERTS/cert.pem, -k, $CERTS/priv.key, -w, $WWW,
           -C, $CIPHER, -G, $CC, $RETRY]
  supports:
    kem: [x25519, p256, mlkem1024, x25519mlkem768]
    sig: &usual [rsa2048, rsa3072, rsa4096, ecdsap256]
    cipher: {aes128: "128", aes256: "256", chacha20: "20"}
    cc: {cubic: cubic, reno: newreno, bbr: bbr}
    retry: {false: "", true: -r}
  reports: [cc]
  note: picoquic and picotls come from a third party's package, aiopquic. The programs are picoquicdemo.

quic-go:
  label: quic-go
  build: quic_go
  client: [$PREFIX/bin/quic_go]
  server: [$PREFIX/bin/quic_go]
  supports:
    kem: [x25519, p256, p384, p521, x25519mlkem768]
    sig: *usual
    retry: [false, true]
    build: [generic]
  note: quic-go's programs fix their ports and paths, so these are quiclab's. Its congestion control is Reno.

aioquic:
  label: aioquic
  client: [$PREFIX/bin/python3, $PREFIX/transfer.py]
  server: [$PREFIX/bin/python3, $PREFIX/transfer.py]
  patience: 4
  bytes_per_second: 20000000
  supports:
    kem: [x25519, p256, p384, x25519mlkem768]
    sig: *usual
    cipher: [aes128, aes256, chacha20]
    cc: [cubic, reno]
    retry: [false, true]
    build: [generic]
  reports: [cc]
  note: aioquic's example server does not serve large files, so the programs are quiclab's.

ngtcp2:
  label: ngtcp2
  client: [$PREFIX/bin/bsslclient, --quiet, --exit-on-all-streams-close, --groups=$KEM,
           --download=$DOWNLOADS, $SERVERNAME, $PORT, $REQUESTS]
  server: [$PREFIX/bin/bsslserver, --quiet, --groups=$KEM, --cc=$CC, --htdocs=$WWW, --max-dyn-length=0, $RETRY,
           $IP, $PORT, $CERTS/priv.key, $CERTS/cert.pem]
  supports:
    kem: {x25519: X25519, p256: P-256, p384: P-384, p521: P-521, mlkem1024: MLKEM1024, x25519mlkem768: X25519MLKEM768}
    sig: *usual
    cc: [cubic, reno, bbr]
    retry: {false: "", true: --validate-addr}
  reports: [cc]
  note: The programs are ngtcp2's examples on BoringSSL. Their client does not check the certificate.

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
