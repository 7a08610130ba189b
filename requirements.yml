---
# The `ansible` Python package, which scripts/play installs, already satisfies these.
collections:
  - name: ansible.posix
    version: ">=2.0.0"
  - name: community.general
    version: ">=10.0.0"
