from __future__ import annotations

DOCUMENTATION = """
module: next_step
short_description: Analyse a campaign's runs so far, and plan its next step
description: Internal to the playbooks. It returns the next C(step), which is the last if it has no C(question).
author: The quiclab developers (!UNKNOWN)
options:
  step:
    description: The step that was measured last.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Plan the next step
  quiclab.testbed.next_step: {step: "{{ plan_step }}"}
"""
