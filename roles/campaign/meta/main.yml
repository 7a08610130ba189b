---
galaxy_info:
  author: The quiclab developers
  description: Measure the steps of a campaign until it is done
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
