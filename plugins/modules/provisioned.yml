---
# Implemented in plugins/action/provisioned.py.
DOCUMENTATION:
  module: provisioned
  short_description: Find out whether a host is still as it was when it was provisioned for the same needs
  description:
    - The controller's cache has a note for each host and C(key). That is a hash of the needs, of the variables that
      provisioning reads, and of the collection's files.
    - The note has the facts that provisioning set, and a hash of the host's boot, packages, test address, builds and
      certificates. While that holds, the result has C(facts).
    - The host needs no Python.
  author: The quiclab developers
  options:
    step:
      description: A step of a campaign, with what it needs.
      type: dict
      required: true
    key:
      description: The C(key) from before the host was provisioned, to write the note.
      type: str
