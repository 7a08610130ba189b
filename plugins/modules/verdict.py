from __future__ import annotations

DOCUMENTATION = """
module: verdict
short_description: End a night or the check of a change, and judge it
description: Internal to the playbooks. It returns the C(verdict), and unlocks a night's history for the next night.
author: The quiclab developers (!UNKNOWN)
options:
  plan:
    description: The plan of the night or the check.
    type: dict
    required: true
  faults:
    description: The faults of the controller and of the hosts that stopped early.
    type: list
    elements: str
    required: true
  keep:
    description: How many of the latest nights keep their raw data.
    type: int
    required: true
"""

EXAMPLES = """
- name: Judge a night
  quiclab.testbed.verdict: {plan: "{{ plan_result }}", faults: [], keep: 14}
"""
