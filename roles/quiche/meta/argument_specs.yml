---
argument_specs:
  main:
    short_description: Build the HTTP/3 client and server on quiche
    options:
      quiche_recipe:
        description: What the C(build) role builds.
        type: dict
