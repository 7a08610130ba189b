---
galaxy_info:
  author: The quiclab developers
  description: Build ngtcp2 and its example programs
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
