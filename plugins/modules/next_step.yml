---
# Implemented in plugins/action/next_step.py.
DOCUMENTATION:
  module: next_step
  short_description: Plan the next step of a campaign
  description: The C(campaign) role calls it. A step without C(parts) means that the campaign is done.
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
