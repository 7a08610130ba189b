---
galaxy_info:
  author: The quiclab developers
  description: Install aioquic with a Python of its own
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
