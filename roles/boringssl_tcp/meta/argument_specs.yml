---
argument_specs:
  main:
    short_description: Build the TLS client and server on BoringSSL
    options:
      boringssl_tcp_recipe:
        description: What the C(build) role builds.
        type: dict
