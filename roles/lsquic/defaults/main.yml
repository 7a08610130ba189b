---
lsquic_recipe:
  name: lsquic
  component: lsquic
  version: 4.6.2
  note: >-
    From a third party's package, bun_lsquic_sys, which stubs out gQUIC, makes SNI optional and changes the
    send path.
  source:
    crate: bun_lsquic_sys
    version: 0.1.12
    sha256: 1eb58e34e29b8cdcaae768a69eedcdaa0a88309b35b6c314a769ff2326fb3dce
    directory: csrc
  layouts:
    - marker: src/liblsquic
      copy: {include: lsquic/include, src/liblsquic: lsquic/liblsquic, src/lshpack: lshpack}
      prepare: [[ln, --symbolic, ../lshpack, source/lsquic/lshpack]]
      packages: [zlib1g-dev]
  patches:
    - lsquic/noop-cipher.patch
    - lsquic/header-protection.patch
    - lsquic/force-retry.patch
    - lsquic/pad-first-flight.patch
    - lsquic/known-path-mtu.patch
    - lsquic/explain-failed-handshakes.patch
    - lsquic/read-back.patch
    - lsquic/visible-header-protection.patch
    - lsquic/no-idle-hex-dumps.patch
  patches_needed_for:
    lsquic/noop-cipher.patch: [cipher=noop, hp]
    lsquic/header-protection.patch: [hp]
    lsquic/force-retry.patch: [retry]
    lsquic/pad-first-flight.patch: [initial_size]
    lsquic/known-path-mtu.patch: [mtu, size]
    lsquic/explain-failed-handshakes.patch: []
    lsquic/visible-header-protection.patch: [perf]
    lsquic/no-idle-hex-dumps.patch: []
  packages: [libclang-dev]
  needs: [boringssl]
  steps:
    - [cmake, -Sworkspace/roles/lsquic/files/endpoint, -Bbuild, -GNinja, -DSOURCE=$WORK/source,
       -DCMAKE_PREFIX_PATH=$BORINGSSL_PREFIX, -DCMAKE_INSTALL_PREFIX=$PREFIX]
    - [ninja, -C, build, -j$JOBS, install]
  endpoint:
    role: lsquic
    environment: {BORING_BSSL_PATH: $BORINGSSL_PREFIX, LSQUIC_PREFIX: $PREFIX}
    tests: [quiclab-lsquic]
