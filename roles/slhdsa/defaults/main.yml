---
slhdsa_recipe:
  name: slhdsa
  note: SLH-DSA under BoringSSL is OpenSSL's code.
  files: [oqs/quiclab_oqs.h, slhdsa]
  needs: [openssl]
  steps:
    - [cmake, -Sslhdsa, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX,
       -DCMAKE_INSTALL_PREFIX=$PREFIX]
    - [ninja, -C, build, -j$JOBS, install]
