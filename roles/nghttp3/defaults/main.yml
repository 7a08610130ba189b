---
nghttp3_recipe:
  name: nghttp3
  version: 1.18.0
  note: From a third party's package.
  source:
    crate: nghttp3-sys
    version: 0.2.0
    sha256: 6e9412a5b9f3ad9e170e085ee9e511986a8e83425bebd48987a518a3204a3eef
    directory: deps/nghttp3
  steps:
    - [cmake, -Ssource, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DCMAKE_POSITION_INDEPENDENT_CODE=ON,
       -DCMAKE_INSTALL_PREFIX=$PREFIX, -DCMAKE_INSTALL_LIBDIR=lib, -DENABLE_LIB_ONLY=ON, -DENABLE_SHARED_LIB=OFF,
       -DBUILD_TESTING=OFF]
    - [ninja, -C, build, -j$JOBS, install]
