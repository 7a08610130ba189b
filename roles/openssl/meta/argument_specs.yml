---
argument_specs:
  main:
    short_description: Build OpenSSL 3.5 with the NOOP suite
    options:
      openssl_recipe:
        description: What the C(build) role builds.
        type: dict
