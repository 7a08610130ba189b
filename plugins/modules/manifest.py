from __future__ import annotations

DOCUMENTATION = """
module: manifest
short_description: Begin, resume or complete a run's directory
description: Internal to the playbooks. When a run begins, it returns the C(steps) to measure and each host's C(cpus).
author: The quiclab developers (!UNKNOWN)
options:
  state:
    description: Whether the run begins or ends.
    type: str
    choices: [begun, ended]
    required: true
  plan:
    description: The run, as one of a plan's C(parts).
    type: dict
    required: true
  hosts:
    description: Each host's record and hardware, and the CPUs that it asks for.
    type: list
    elements: dict
  certificates:
    description: The certificates' sizes by name.
    type: dict
  parts:
    description: All runs of the plan that can be resumed even if they never start.
    type: list
    elements: dict
  faults:
    description: The faults of the hosts that stopped early.
    type: list
    elements: str
"""

EXAMPLES = """
- name: Complete the manifest
  quiclab.testbed.manifest: {state: ended, plan: "{{ plan_step.parts[0] }}", faults: []}
"""
