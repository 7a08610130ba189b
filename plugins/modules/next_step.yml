---
# Implemented in plugins/action/next_step.py.
DOCUMENTATION:
  module: next_step
  short_description: Plan the next step of a campaign
  description: The C(campaign) role calls it. A step without a C(question) is the last.
  author: The quiclab developers
  options:
    step:
      description: The step that was measured last.
      type: dict
      required: true
    answer:
      description: What the analysis answered to the step's C(question).
      type: dict
      required: true
