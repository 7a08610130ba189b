---
# The Python package `ansible` has this collection, so scripts/play needs nothing from Ansible Galaxy.
collections:
  - name: ansible.posix
    version: ">=2.0.0"
