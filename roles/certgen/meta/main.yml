---
galaxy_info:
  author: The quiclab developers
  description: Build bin/certgen, which makes a CA and a server certificate
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
