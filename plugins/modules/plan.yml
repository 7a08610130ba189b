---
# Implemented in plugins/action/plan.py.
DOCUMENTATION:
  module: plan
  short_description: Check what a playbook was asked for, and plan it
  description: Reads C(-e) and the experiment file, touches no host, and returns C(plan). The C(plan) role calls it.
  author: The quiclab developers
  options:
    command:
      description: What the playbook does.
      type: str
      required: true
