---
# The `ansible` Python package, which scripts/play installs, already satisfies these.
collections:
  - name: community.general
    version: ">=10.0.0"
