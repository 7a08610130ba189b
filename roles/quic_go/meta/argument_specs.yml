---
argument_specs:
  main:
    short_description: Build an HTTP/3 client and server on quic-go
    options:
      quic_go_recipe:
        description: What the C(build) role builds.
        type: dict
