from __future__ import annotations

DOCUMENTATION = """
module: provisioned
short_description: Cache the facts that provisioning sets, or look them up
description:
  - Internal to the playbooks. The host needs no Python.
  - The controller's cache has an entry for each host and C(key). The key is a hash of the step's needs, of the
    variables that provisioning reads, and of the collection's files.
  - The entry also has a hash of the host's boot, packages, test address, builds and certificates. The result has
    C(facts) only while that hash still matches.
author: The quiclab developers (!UNKNOWN)
options:
  step:
    description: A step of a campaign, with what it needs.
    type: dict
    required: true
  key:
    description: The C(key) from before the host was provisioned. If it is given, the entry is written.
    type: str
"""

EXAMPLES = """
- name: Look for cached facts
  quiclab.testbed.provisioned: {step: "{{ plan_step }}"}
"""
