---
name: quinn_examples
alpn: hq-29
note: quinn's example programs. They speak HTTP/0.9, and the client keeps its download in memory until the end.
source:
  crate: quinn
  version: 0.11.12
  sha256: 4051e23e9185c255a7e33ef59cdbca87a22d359052eecd22fc6b901fb37d9d11
build:
  - cargo install --locked --no-track --path . --example client --example server --root $PREFIX
server: $PREFIX/bin/server --listen $IP:$PORT --cert $CERTS/cert.pem --key $CERTS/priv.key $RETRY $WWW
# The client needs the CA in DER format, and writes the body to its standard output. So a shell converts and redirects.
client: >-
  sh -c 'grep -v CERTIFICATE $CERTS/ca.pem | base64 --decode >ca.der &&
  exec $PREFIX/bin/client --keylog --ca ca.der $REQUESTS >$DOWNLOADS/$FILE'
supports:
  sig: [ecdsap256, ed25519]
  cipher: aes256
  retry: {false: "", true: --stateless-retry}
