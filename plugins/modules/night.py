from __future__ import annotations

DOCUMENTATION = """
module: night
short_description: End a night or a check, or unlock the history for the next night
description: Internal to the playbooks.
author: The quiclab developers
options:
  state:
    description: V(ended) records the end, and V(released) unlocks the history.
    type: str
    choices: [ended, released]
    required: true
  plan:
    description: The night's plan.
    type: dict
    required: true
  faults:
    description: The faults of the controller and of the hosts that stopped early.
    type: list
    elements: str
"""
