---
curl_nghttp2_recipe:
  name: nghttp2
  version: 1.68.1
  source:
    crate: libnghttp2-sys
    version: 0.1.13
    sha256: 492e00167f1418c15648144f42bbfc63099806ecee9bf8d09a6353d6b4856b3c
    directory: nghttp2
  steps:
    - [cmake, -Ssource, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DCMAKE_POSITION_INDEPENDENT_CODE=ON,
       -DCMAKE_INSTALL_PREFIX=$PREFIX, -DCMAKE_INSTALL_LIBDIR=lib, -DENABLE_LIB_ONLY=ON, -DENABLE_DOC=OFF,
       -DBUILD_SHARED_LIBS=OFF, -DBUILD_STATIC_LIBS=ON, -DBUILD_TESTING=OFF]
    - [ninja, -C, build, -j$JOBS, lib/install]

curl_recipe:
  name: curl
  component: curl
  version: 7.74.0
  source:
    debian: curl
    suite: bullseye
    version: 7.74.0-1.3+deb11u13
    sha256: c24d188df313ef92753ab4d755cfda396095a1e374e65af70a60983bdc293e82
  patches: [curl/first-streams.patch]
  patches_needed_for:
    curl/first-streams.patch: [objects]
  needs: [openssl, nghttp2]
  steps:
    # This uses CMake, because Debian's patches leave the Autotools files in need of regenerating.
    - [cmake, -Ssource, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DCMAKE_POSITION_INDEPENDENT_CODE=ON,
       -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX, -DOPENSSL_USE_STATIC_LIBS=ON, -DPICKY_COMPILER=OFF,
       -DBUILD_SHARED_LIBS=OFF, -DBUILD_CURL_EXE=OFF, -DBUILD_TESTING=OFF, -DENABLE_MANUAL=OFF, -DHTTP_ONLY=ON,
       -DCURL_DISABLE_COOKIES=ON, -DCURL_DISABLE_CRYPTO_AUTH=ON, -DCURL_ZLIB=OFF,
       -DUSE_NGHTTP2=ON, -DNGHTTP2_INCLUDE_DIR=$NGHTTP2_PREFIX/include,
       -DNGHTTP2_LIBRARY=$NGHTTP2_PREFIX/lib/libnghttp2.a,
       -DCMAKE_USE_LIBSSH2=OFF, -DHAVE_LIBIDN2=0,
       -DENABLE_THREADED_RESOLVER=OFF, -DCURL_CA_BUNDLE=none, -DCURL_CA_PATH=none]
    - [ninja, -C, build, -j$JOBS, libcurl]
    - [install, -D, --mode=0644, --target-directory=$PREFIX/lib, build/lib/libcurl.a]
    - [cp, --recursive, source/include, $PREFIX/]
