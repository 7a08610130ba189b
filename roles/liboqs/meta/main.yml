---
galaxy_info:
  author: The quiclab developers
  description: Build one liboqs release as lib/libquiclab_oqs.so
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
