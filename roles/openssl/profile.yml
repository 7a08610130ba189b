---
# These rules also serve quictls, the fork in MsQuic.
within:
  key_exchange:
    - libssl`ssl_generate_p*
    - libssl`ssl_derive
    - libssl`ssl_??capsulate
  packet_protection:
    - libssl`tls13_cipher

own:
  packet_protection:
    - libcrypto`*_IV
    - libcrypto`*poly1305_blocks*
    - libcrypto`ChaCha20_avx512*
    - libcrypto`_bsaes_*
  key_exchange:
    - libcrypto`x25519_fe*
  tls_other:
    - "*`openssl::*"

libraries:
  TLS: ["*`openssl::*"]

components:
  openssl: ["libcrypto`*", "libssl`*"]
