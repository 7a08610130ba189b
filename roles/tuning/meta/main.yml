---
galaxy_info:
  author: The quiclab developers
  description: Change a host's network and CPU settings, verify them, and restore them
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
