---
curl_recipe:
  name: curl
  component: curl
  version: 7.74.0
  source:
    debian: curl
    suite: bullseye
    version: 7.74.0-1.3+deb11u13
    sha256: c24d188df313ef92753ab4d755cfda396095a1e374e65af70a60983bdc293e82
  needs: [openssl]
  steps:
    # This uses CMake, because Debian's patches leave the Autotools files in need of regenerating.
    - [cmake, -Ssource, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DCMAKE_POSITION_INDEPENDENT_CODE=ON,
       -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX, -DOPENSSL_USE_STATIC_LIBS=ON, -DPICKY_COMPILER=OFF,
       -DBUILD_SHARED_LIBS=OFF, -DBUILD_CURL_EXE=OFF, -DBUILD_TESTING=OFF, -DENABLE_MANUAL=OFF, -DHTTP_ONLY=ON,
       -DCURL_DISABLE_COOKIES=ON, -DCURL_DISABLE_CRYPTO_AUTH=ON, -DCURL_ZLIB=OFF,
       -DCMAKE_USE_LIBSSH2=OFF, -DHAVE_LIBIDN2=0,
       -DENABLE_THREADED_RESOLVER=OFF, -DCURL_CA_BUNDLE=none, -DCURL_CA_PATH=none]
    - [ninja, -C, build, -j$JOBS, libcurl]
    - [install, -D, --mode=0644, --target-directory=$PREFIX/lib, build/lib/libcurl.a]
    - [cp, --recursive, source/include, $PREFIX/]
