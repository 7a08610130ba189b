---
name: ngtcp2
order: 70
label: ngtcp2
client: [$PREFIX/bin/bsslclient, --quiet, --exit-on-all-streams-close, --groups=$KEM,
         --download=$DOWNLOADS, $SERVERNAME, $PORT, $REQUESTS]
server: [$PREFIX/bin/bsslserver, --quiet, --groups=$KEM, --cc=$CC, --htdocs=$WWW, --max-dyn-length=0, $RETRY,
         $IP, $PORT, $CERTS/priv.key, $CERTS/cert.pem]
supports:
  kem: {x25519: X25519, p256: P-256, p384: P-384, p521: P-521, mlkem1024: MLKEM1024, x25519mlkem768: X25519MLKEM768}
  sig: [rsa2048, rsa3072, rsa4096, ecdsap256]
  cc: [cubic, reno, bbr]
  retry: {false: "", true: --validate-addr}
reports: [cc]
note: The programs are ngtcp2's examples on BoringSSL. Their client does not check the certificate.
