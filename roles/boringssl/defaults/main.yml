---
boringssl_recipe:
  name: boringssl
  component: boringssl
  version: boring-sys 5.4.0
  note: The BoringSSL in Cloudflare's boring-sys crate, with that crate's post-quantum patch.
  source:
    crate: boring-sys
    version: 5.4.0
    sha256: 4986392770df40d11d0d6294b0dd8399570f4a6e76d6953c7a34f7dd1defbd76
    directory: deps/boringssl
    patches: [patches/boring-pq.patch]
  layouts:
    # Cloudflare's repository, with BoringSSL as a submodule.
    - {marker: boring-sys/deps/boringssl, copy: {boring-sys/deps/boringssl: .}}
  patches:
    - boringssl/liboqs-loader.patch
    - boringssl/liboqs-groups.patch
    - boringssl/liboqs-signatures.patch
    - boringssl/noop-cipher.patch
    - boringssl/hybrid-signatures.patch
    - boringssl/large-key-shares.patch
  files: [oqs/quiclab_oqs.h]
  generated:
    source/crypto/quiclab/catalogue.h: >-
      {{ lookup('ansible.builtin.template', role_path ~ '/../../files/catalogue.h.j2') }}
  steps:
    - [cp, oqs/quiclab_oqs.h, source/crypto/quiclab/]
    - - cmake
      - -Ssource
      - -Bbuild
      - -GNinja
      - -DBUILD_TESTING=OFF
      - -DCMAKE_BUILD_TYPE=Release
      - -DCMAKE_POSITION_INDEPENDENT_CODE=ON
      # BoringSSL asks for debug information, which is slow to make. perf needs only the symbols.
      - -DCMAKE_CXX_FLAGS_RELEASE=-O3 -DNDEBUG -g0
    - [ninja, -C, build, -j$JOBS, crypto, ssl]
    # BoringSSL's own install target would build its command-line tool too.
    - [install, -D, --mode=0644, --target-directory=$PREFIX/lib, build/libcrypto.a, build/libssl.a]
    - [cp, --recursive, source/include, $PREFIX/]
