---
argument_specs:
  main:
    short_description: Build picoquic and its picoquicdemo
    options:
      picoquic_recipe:
        description: What the C(build) role builds.
        type: dict
