---
argument_specs:
  main:
    short_description: Build a stack of the user's own
    options:
      stack_description:
        description: The stack as the C(plan) role read it from its file.
        type: dict
        required: true
