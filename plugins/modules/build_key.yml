---
# Implemented in plugins/action/build_key.py.
DOCUMENTATION:
  module: build_key
  short_description: Work out a build's key, directories and commands
  description: The C(build) role calls it.
  author: The quiclab developers (!UNKNOWN)
  options:
    recipe:
      description: The recipe.
      type: dict
      required: true
    flavor:
      description: V(generic) or V(native).
      type: str
    platform:
      description: The host's description. Without it, the host is asked for this and for O(prefixes).
      type: dict
    prefixes:
      description: The directories of the builds that the host had when the play began.
      type: list
      elements: str
    earlier:
      description: The builds that the play has provided so far.
      type: dict
    variant:
      description: The variant's name.
      type: str
    sources:
      description: The variant's trees.
      type: dict
EXAMPLES: |
  - name: Work out the key of a build
    quiclab.testbed.build_key: {recipe: "{{ build_recipe }}"}
