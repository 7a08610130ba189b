---
galaxy_info:
  author: The quiclab developers
  description: Fetch, verify, patch, compile and cache one component
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
