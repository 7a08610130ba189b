from __future__ import annotations

DOCUMENTATION = """
module: progress
short_description: Check that slices have arrived, and show how far a run is
description: Internal to the playbooks.
author: The quiclab developers (!UNKNOWN)
options:
  plan:
    description: The run, as one of a plan's C(parts).
    type: dict
    required: true
  steps:
    description: For each step, the slices that the pairs measure at the same time.
    type: list
    elements: dict
    required: true
  number:
    description: The step that has just ended.
    type: int
    required: true
"""

EXAMPLES = """
- name: Show the progress after the first step
  quiclab.testbed.progress: {plan: "{{ run }}", steps: "{{ run.steps }}", number: 0}
"""
