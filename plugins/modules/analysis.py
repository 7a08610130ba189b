from __future__ import annotations

DOCUMENTATION = """
module: analysis
short_description: Run quiclab-analyze on the controller
description: Internal to the playbooks. It returns the JSON that the analysis prints as C(answer).
author: The quiclab developers (!UNKNOWN)
options:
  command:
    description: The subcommand.
    type: str
    required: true
  directory:
    description: The directory to analyse.
    type: path
    required: true
  options:
    description: The subcommand's options by name. V(true) gives a flag, and an empty value is left out.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Write a run's report
  quiclab.testbed.analysis: {command: report, directory: results/latest}
"""
