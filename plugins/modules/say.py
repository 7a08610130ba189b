from __future__ import annotations

DOCUMENTATION = """
module: say
short_description: Print a line of text for the user
description: Unlike M(ansible.builtin.debug), it prints the text alone.
author: The quiclab developers (!UNKNOWN)
options:
  text:
    description: What to print.
    type: str
    required: true
"""

EXAMPLES = """
- name: Announce a long task
  quiclab.testbed.say: {text: This takes a minute.}
"""
