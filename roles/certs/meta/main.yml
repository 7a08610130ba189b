---
galaxy_info:
  author: The quiclab developers
  description: Make a throwaway CA and leaf for each signature algorithm
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
