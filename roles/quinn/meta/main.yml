---
galaxy_info:
  author: The quiclab developers
  description: Build the HTTP/3 client and server on quinn
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
