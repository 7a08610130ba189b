---
argument_specs:
  main:
    short_description: Provide nghttp3 for ngtcp2
    options:
      nghttp3_recipe:
        description: What the C(build) role builds.
        type: dict
