---
# Implemented in plugins/action/progress.py.
DOCUMENTATION:
  module: progress
  short_description: Check that slices have arrived, and say how far a run is
  description: The C(measure) role calls it.
  author: The quiclab developers
  options:
    plan:
      description: One part of a plan.
      type: dict
      required: true
    steps:
      description: The slices that run together.
      type: list
      required: true
    number:
      description: The step that has just ended.
      type: int
      required: true
