---
picoquic_recipe:
  name: picoquic
  version: 1.1.53
  source:
    pypi: aiopquic
    version: 0.6.1
    sha256: 72579146e0f22859a5a7c197246604fef460b9e1b578a2910156dff7679efd29
    directory: third_party
  patches: [picoquic/one-group.patch, picoquic/one-rsa-scheme.patch, picoquic/read-back.patch]
  needs: [openssl]
  steps:
    - [cmake, -Ssource/picotls, -Bsource/picotls, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DWITH_FUSION=OFF,
       -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX]
    - [ninja, -C, source/picotls, -j$JOBS, picotls-core, picotls-minicrypto, picotls-openssl]
    - [cmake, -Ssource/picoquic, -Bsource/build, -GNinja, -DCMAKE_BUILD_TYPE=Release,
       -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX, -DOPENSSL_USE_STATIC_LIBS=ON]
    - [ninja, -C, source/build, -j$JOBS, picoquicdemo]
    - [install, -D, --target-directory=$PREFIX/bin, source/build/picoquicdemo]
