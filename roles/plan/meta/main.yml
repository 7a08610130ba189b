---
galaxy_info:
  author: The quiclab developers
  description: Validate what a playbook was asked for, and plan it
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
