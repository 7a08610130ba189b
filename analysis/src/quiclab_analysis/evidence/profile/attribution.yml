---
# How a sample's stack gets its category. A pattern is a glob over LIBRARY`FUNCTION. See docs/profiles.md.
#
# The innermost frame that matches `within` decides. Without one, the innermost frame that matches `own` does,
# if all frames inside it are `helpers`, and then `shared`. Anything else is uncategorized.
# The first matching entry counts.

within:
  # The same AES and ChaCha20 routines protect packets, so only the caller tells.
  header_protection:
    - "*`quiche::packet::??crypt_hdr*"
    - "*`quiche::crypto::*new_mask*"
    - liblsquic`apply_hp*
    - liblsquic`flush_hp_batch*
    - liblsquic`strip_hp*
    - liblsquic`gen_hp_mask_*
    - libmsquic`CxPlatHpComputeMask
    - libmsquic`QuicPacketBuilderFinalizeHeaderProtection*
  key_exchange:
    - libssl`*KeyShare::*
    - libssl`ssl_generate_p*
    - libssl`ssl_derive
    - libssl`ssl_??capsulate
    - libcrypto`EVP_PKEY_derive
    - libcrypto`EVP_PKEY_??capsulate
    - libquiclab_oqs`*_KEM_*
    - libquiclab_oqs`*_kem_*
  signature:
    - libssl`*ssl_private_key_sign*
    - libssl`*ssl_public_key_verify*
    - libcrypto`EVP_DigestSign*
    - libcrypto`EVP_DigestVerify*
    - libcrypto`*X509_verify
    - libquiclab_oqs`*_SIG_*
    - libquiclab_oqs`*_sign_*
  # As for Kempf et al., the whole function that protects a packet counts, with its nonce, its buffers and its copies.
  packet_protection:
    - "*`quiche::packet::??crypt_pkt*"
    - liblsquic`iquic_esf_??crypt_packet*
    - libcrypto`EVP_AEAD_CTX_seal*
    - libcrypto`EVP_AEAD_CTX_open*
    - libmsquic`CxPlat??crypt
    - libssl`tls13_cipher
  packet_io:
    - kernel`*sys_send
    - kernel`*sys_sendto
    - kernel`*sys_send*msg
    - kernel`*sys_recv*
    - kernel`*sock_*_iter
    - kernel`*sys_*poll*
    - kernel`*sys_*sock*
    - kernel`*sys_accept*
    - kernel`*sys_connect
    - kernel`*sys_bind
    - kernel`*sock_close
    - kernel`*sock_ioctl
    - kernel`net_?x_action
    - kernel`tcp_*
    - libc`ppoll
    - libc`epoll_wait
    - libc`*send*msg
    - libc`*recv*msg
  harness:
    - kernel`*pipe_read
    - kernel`*pipe_write
    - "*`quiclab_common::payload::*"
    - "*`quiclab_common::report::*"
    - endpoint`_R*3std2io5stdio*
  file_io:
    - kernel`*file_*_iter
    - kernel`*sys_open*
    - kernel`*sys_sendfile*

own:
  # Assembly that uses the frame pointer's register has no caller in a stack.
  header_protection:
    # BoringSSL's AEAD has routines of its own.
    - libcrypto`ChaCha20_ctr32_nohw
  packet_protection:
    - libcrypto`*gcm_*
    - libcrypto`*_IV
    - libcrypto`*hacha20_poly1305_*
    - libcrypto`*poly1305_blocks*
    - libcrypto`poly_hash_ad_*
    - libcrypto`process_extra_in_*
    - libcrypto`ChaCha20_*x
    - libcrypto`ChaCha20_avx512*
    - libcrypto`*aes*_ctr32_*
    - libcrypto`_bsaes_*
    - "*`quiche::crypto::*"
  key_exchange:
    - libcrypto`x25519_fe*
    - libquiclab_oqs`PQCLEAN_HQC*
    - libquiclab_oqs`*kyber*
    - libquiclab_oqs`*MLKEM*
    - libquiclab_oqs`*ml_kem*
  signature:
    - libcrypto`*rsaz_*
    - libcrypto`*mul*4x_*
    - libcrypto`*sqr*8x_*
    - libcrypto`*post*4x_*
    - libcrypto`bn_power*5*
    - libcrypto`ecp_nistz256_ord_*
    - libcrypto`beeu_*
    - libquiclab_oqs`PQCLEAN_SPHINCS*
    - libquiclab_oqs`PQCLEAN_FALCON*
    - libquiclab_oqs`*dilithium*
    - libquiclab_oqs`*ml_dsa*
  tls_other:
    - libssl`*
    - libcrypto`sha*_block_data_order*
    - libcrypto`*HKDF*
    - libmsquic`CxPlatTls*
    - libmsquic`CxPlatH?df*
    - libmsquic`CxPlatHash[CF]*
    - "*`quiche::tls::*"
    - "*`boring::*"
    - "*`openssl::*"
    - libnginx`ngx_ssl_*
    - libcurl`ossl_*
  packet_io:
    - "*`quiclab_common::udp::*"
    - "*`<quiclab_common::udp::*"
    - "*`quiclab_common::control::wait*"
    - "*quiclab_common::stream::socket::*"
    - endpoint`socket2::*
    - libmsquic`CxPlatSocket*
    - libmsquic`CxPlatSendData*
    - libcrypto`sock_*
  harness:
    - libnginx`send_body
    - endpoint`endpoint::*
    - endpoint`<endpoint::*
    - "*`quiclab_*"
    - "*`<quiclab_*"
  connection:
    - endpoint`quiche::*
    - endpoint`<quiche::*
    - liblsquic`*
    - libmsquic`*
    - libnginx`*
    - libcurl`*

# Code without a caller that serves key exchanges and signatures. It counts for the one of the cell's two
# algorithms that uses it, and stays uncategorized if both do.
shared:
  # The general multiplication, for P-384 and P-521. The sizes of RSA have routines of their own.
  - symbols: ["libcrypto`bn_mul_mont", "libcrypto`bn_mul_mont_nohw"]
    key_exchange: [p384*, p521*]
    signature: [ecdsap384, ecdsap521, p384_*, p521_*]
  - symbols: ["libcrypto`*nistz256*"]
    key_exchange: [p256*]
    signature: [ecdsap256, p256_*]
  - symbols: ["libcrypto`*25519*"]
    key_exchange: [x25519*]
    signature: [ed25519]
  - symbols: ["libquiclab_oqs`*"]
    key_exchange: ["*kyber*", "*bike*", "*hqc*", "*mlkem*", frodo*]
    signature: ["*dilithium*", "*falcon*", "*sphincs*", mldsa*]

# They work for whoever calls them.
helpers:
  - kernel`*
  - libc`*
  - vdso`*
  - libm`*
  - libpthread`*
  - libstdc++`*
  - libgcc_s`*
  - ld`*
  - libcrypto`*
  - libquiclab_oqs`*
  - libquiclab_provider`*
  - endpoint`mi_*
  - endpoint`_mi_*
  - endpoint`malloc
  - endpoint`calloc
  - endpoint`realloc
  - endpoint`free
  - endpoint`operator *
  - endpoint`chacha_block
  - endpoint`ceil
  - endpoint`round
  - endpoint`bssl::*
  - endpoint`core::*
  - endpoint`alloc::*
  - endpoint`std::*
  - endpoint`<*
  - endpoint`_R*
  - endpoint`bytes::*
  - endpoint`hashbrown::*
  - endpoint`intrusive_collections::*
  - endpoint`octets::*
  - endpoint`smallvec::*

# The innermost frame that matches gives a sample's library.
libraries:
  crypto: ["libcrypto`*", "libquiclab_oqs`*", "libquiclab_provider`*"]
  TLS: ["libssl`*", "*`boring::*", "*`openssl::*"]
  QUIC: ["liblsquic`*", "libmsquic`*", "*`quiche::*", "*`<quiche::*"]
  HTTP: ["libnginx`*", "libcurl`*"]
  libc: ["libc`*", "libm`*", "libpthread`*", "libstdc++`*", "ld`*", "vdso`*"]
  allocator: ["endpoint`mi_*", "endpoint`_mi_*", "endpoint`*alloc", "endpoint`*free", "endpoint`operator *"]
  kernel: ["kernel`*"]
  harness: ["*`quiclab_*", "*`<quiclab_*", "*`endpoint::*", "*`<endpoint::*"]
