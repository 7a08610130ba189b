---
name: picoquic
order: 40
label: picoquic
client: [$PREFIX/bin/picoquicdemo, -a, h3, -n, $SERVERNAME, -t, $CERTS/ca.pem, -o, $DOWNLOADS, "-8",
         -C, $CIPHER, -T, $LOGS/tickets, -N, $LOGS/tokens, $IP, $PORT, /$FILE]
server: [$PREFIX/bin/picoquicdemo, -p, $PORT, -c, $CERTS/cert.pem, -k, $CERTS/priv.key, -w, $WWW,
         -C, $CIPHER, -G, $CC, $RETRY]
supports:
  kem: [x25519, p256, mlkem1024, x25519mlkem768]
  sig: [rsa2048, rsa3072, rsa4096, ecdsap256]
  cipher: {aes128: "128", aes256: "256", chacha20: "20"}
  cc: {cubic: cubic, reno: newreno, bbr: bbr}
  retry: {false: "", true: -r}
reports: [cc]
note: picoquic and picotls come from a third party's package, aiopquic. The programs are picoquicdemo.
