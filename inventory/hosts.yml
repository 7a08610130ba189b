---
# While both groups are empty, runs use the embedded lab. For real hosts, see example.yml.
clients:
  hosts: {}
servers:
  hosts: {}
