---
argument_specs:
  main:
    short_description: Install aioquic with a Python of its own
    options:
      aioquic_recipe:
        description: What the C(build) role builds.
        type: dict
