---
# The paths in the recipes of f0917b8, which users have copied into their own.
aioquic_recipe:
  files: [endpoints/aioquic]
boringssl_recipe:
  patches:
    - boringssl/liboqs-loader.patch
    - boringssl/liboqs-groups.patch
    - boringssl/liboqs-signatures.patch
    - boringssl/noop-cipher.patch
    - boringssl/hybrid-signatures.patch
    - boringssl/large-key-shares.patch
  files: [oqs/quiclab_oqs.h]
boringssl_tcp_recipe:
  files: [endpoints/common, endpoints/tls, endpoints/boringssl_tcp]
certgen_recipe:
  files: [certgen]
liboqs_recipe:
  files: [oqs]
link_relay_recipe:
  files: [relay]
lsquic_recipe:
  patches:
    - lsquic/noop-cipher.patch
    - lsquic/header-protection.patch
    - lsquic/force-retry.patch
    - lsquic/pad-first-flight.patch
    - lsquic/known-path-mtu.patch
    - lsquic/explain-failed-handshakes.patch
    - lsquic/read-back.patch
    - lsquic/visible-header-protection.patch
  files: [endpoints/common, endpoints/tls, endpoints/lsquic]
msquic_tls_recipe:
  patches: [openssl/noop-aead.patch, msquic/quictls-noop-suite.patch]
msquic_library_recipe:
  patches:
    - msquic/prebuilt-quictls.patch
    - msquic/no-idle-logging.patch
    - msquic/noop-cipher.patch
    - msquic/header-protection.patch
    - msquic/tls-context.patch
    - msquic/large-mtu.patch
    - msquic/probe-largest-mtu.patch
    - msquic/plain-io.patch
    - msquic/socket-hooks.patch
    - msquic/read-back.patch
msquic_recipe:
  files: [endpoints/common, endpoints/openssl, endpoints/msquic]
nginx_server_recipe:
  files: [endpoints/nginx/module]
nginx_recipe:
  files: [endpoints/common, endpoints/openssl, endpoints/nginx]
ngtcp2_recipe:
  patches: [ngtcp2/gcc-10.patch]
openssl_recipe:
  patches: [openssl/noop-aead.patch, openssl/noop-suite.patch, openssl/early-flush.patch]
openssl_tcp_recipe:
  files: [endpoints/common, endpoints/openssl, endpoints/openssl_tcp]
picoquic_recipe:
  patches: [picoquic/one-group.patch, picoquic/one-rsa-scheme.patch]
provider_recipe:
  files: [oqs/quiclab_oqs.h, provider]
quic_go_recipe:
  files: [endpoints/quic_go]
quiche_recipe:
  patches:
    - quiche/rust-library-only.patch
    - quiche/large-handshakes.patch
    - quiche/noop-cipher.patch
    - quiche/header-protection.patch
    - quiche/pad-first-flight.patch
    - quiche/read-back.patch
    - quiche/visible-header-protection.patch
  files: [endpoints/common, endpoints/tls, endpoints/quiche]
