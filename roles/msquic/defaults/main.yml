---
# There are three builds, so that a change to the endpoint or to MsQuic does not compile quictls again.
msquic_tls_recipe:
  name: quictls
  component: quictls
  version: 3.1.7
  note: The fork of OpenSSL that comes with MsQuic.
  source:
    <<: &package
      crate: msquic
      version: 2.5.1-beta
      sha256: bea65fda5241a20053862abd4fc4e8ce92a08b5471a3ce26714d02fe42ebd6f6
    directory: submodules/quictls
  patches:
    - openssl/noop-aead.patch
    - msquic/quictls-noop-suite.patch
  patches_needed_for:
    openssl/noop-aead.patch: [cipher=noop, hp]
    msquic/quictls-noop-suite.patch: [cipher=noop]
  steps:
    # CFLAGS replaces OpenSSL's own flags, the optimisation among them.
    - [env, --chdir=source, perl, Configure, linux-x86_64, CFLAGS=-O3 $CFLAGS,
       --prefix=$PREFIX, --openssldir=$PREFIX/ssl, --libdir=lib,
       no-makedepend, no-tests, no-shared, no-dso, no-deprecated, no-legacy, no-engine, no-async, no-ssl-trace,
       no-ssl3, no-tls1, no-tls1_1, no-tls1_2, no-dtls, no-dgram, no-psk, no-comp,
       no-cmp, no-cms, no-ct, no-ocsp, no-srp, no-srtp, no-ts, no-dsa, no-ec2m, no-gost, no-sm2, no-sm3, no-sm4,
       no-aria, no-bf, no-blake2, no-camellia, no-cast, no-des, no-idea, no-md4, no-mdc2, no-ocb,
       no-rc2, no-rc4, no-rmd160, no-scrypt, no-seed, no-siphash, no-siv, no-whirlpool]
    - [make, -C, source, -j$JOBS, install_dev]

msquic_library_recipe:
  name: libmsquic
  component: msquic
  version: 2.5.1-beta
  source: {<<: *package, directory: .}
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
  patches_needed_for:
    msquic/no-idle-logging.patch: []
    msquic/noop-cipher.patch: [cipher=noop, hp]
    msquic/header-protection.patch: [hp]
    msquic/large-mtu.patch: [mtu]
    msquic/probe-largest-mtu.patch: [mtu, size]
    msquic/plain-io.patch: [io]
  needs: [quictls]
  steps:
    - [cmake, -Ssource, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DQUIC_TLS_PREFIX=$QUICTLS_PREFIX,
       -DQUIC_BUILD_SHARED=OFF, -DQUIC_EMBED_GIT_HASH=OFF, -DQUIC_OUTPUT_DIR=$PREFIX/lib]
    - [ninja, -C, build, -j$JOBS, msquic_lib]
    - [cp, --recursive, source/src/inc, $PREFIX/include]

msquic_recipe:
  name: msquic
  version: 2.5.1
  packages: [libclang-dev]
  needs: [quictls, libmsquic]
  endpoint:
    role: msquic
    environment: {OPENSSL_DIR: $QUICTLS_PREFIX}
    tests: [quiclab-openssl]
