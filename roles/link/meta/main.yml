---
galaxy_info:
  author: The quiclab developers
  description: Emulate a slow or lossy link between two hosts
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
