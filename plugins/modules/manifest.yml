---
# Implemented in plugins/action/manifest.py.
DOCUMENTATION:
  module: manifest
  short_description: Begin, resume or complete a run's directory
  description: The C(measure) role calls it.
  author: The quiclab developers
  options:
    state:
      description: V(begun) or V(ended).
      type: str
      required: true
    plan:
      description: One part of a plan.
      type: dict
      required: true
    hosts:
      description: Each host's record.
      type: dict
    certificates:
      description: The certificates' sizes.
      type: dict
    parts:
      description: All parts of the plan.
      type: list
    pending:
      description: For a resumed run, the C(trials) and C(profiles) to measure.
      type: dict
    errors:
      description: Why the run ended early.
      type: list
