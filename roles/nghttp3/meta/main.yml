---
galaxy_info:
  author: The quiclab developers
  description: Provide nghttp3 for ngtcp2
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
