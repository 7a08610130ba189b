from __future__ import annotations

DOCUMENTATION = """
module: notify
short_description: Send a night's verdict by mail and to a webhook
description: Internal to the playbooks. It returns C(failures), with a sentence for each channel that failed.
author: The quiclab developers (!UNKNOWN)
options:
  verdict:
    description: The content of C(verdict.json). Without a verdict, the settings are only checked.
    type: dict
  to:
    description: The mail's recipients. Without any, no mail is sent.
    type: list
    elements: str
    required: true
  port:
    description: The SMTP server's port.
    type: int
    required: true
  mail:
    description: The mail's C(sender), and the SMTP server's C(host), C(username) and C(password).
    type: dict
    required: true
  webhook:
    description: The URL to post the verdict to.
    type: str
"""

EXAMPLES = """
- name: Check a webhook's URL
  quiclab.testbed.notify: {to: [], port: 25, mail: {}, webhook: "https://chat.example.org/hook"}
"""
