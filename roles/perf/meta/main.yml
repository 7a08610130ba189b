---
galaxy_info:
  author: The quiclab developers
  description: Install perf, and check that it sees user and kernel code
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
