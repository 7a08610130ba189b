---
# Implemented in plugins/action/night.py.
DOCUMENTATION:
  module: night
  short_description: End a night, or plan to measure its suspect cells again
  description: The C(nightly) role calls it.
  author: The quiclab developers
  options:
    state:
      description: V(repeated), V(ended) or V(released).
      type: str
      required: true
    plan:
      description: The night's plan.
      type: dict
      required: true
    suspects:
      description: By run, the cells to measure again.
      type: dict
    errors:
      description: Why the night is broken.
      type: list
