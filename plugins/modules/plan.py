from __future__ import annotations

DOCUMENTATION = """
module: plan
short_description: Check what a playbook was asked for, and plan it
description: Internal to the playbooks. It reads C(-e) and the experiment file, touches no host, and returns the plan.
author: The quiclab developers (!UNKNOWN)
options:
  command:
    description: What the playbook does, which decides the variables that it accepts.
    type: str
    required: true
"""

EXAMPLES = """
- name: Plan a run of handshakes
  quiclab.testbed.plan: {command: pq}
"""
