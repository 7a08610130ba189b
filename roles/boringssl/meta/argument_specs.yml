---
argument_specs:
  main:
    short_description: Build BoringSSL with the liboqs algorithms and the NOOP suite
    options:
      boringssl_recipe:
        description: What the C(build) role builds.
        type: dict
