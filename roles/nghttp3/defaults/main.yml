---
nghttp3_recipe:
  name: nghttp3
  version: 1.8.0
  note: Debian 13's static library, as Debian compiled it.
  source:
    debian: libnghttp3-dev
    suite: trixie
    version: 1.8.0-1
    form: deb
    sha256: 47089a3bfde3562ea4524ceb768186045398012a466499268b8a5fb115b81a4e
  steps:
    - [install, -D, --mode=0644, --target-directory=$PREFIX/lib, source/usr/lib/x86_64-linux-gnu/libnghttp3.a]
    - [cp, --recursive, source/usr/include, $PREFIX/]
