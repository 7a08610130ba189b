---
argument_specs:
  main:
    short_description: Build ngtcp2 and its example programs
    options:
      ngtcp2_recipe:
        description: What the C(build) role builds.
        type: dict
