---
argument_specs:
  main:
    short_description: Build the provider that gives OpenSSL the liboqs algorithms
    options:
      provider_recipe:
        description: What the C(build) role builds.
        type: dict
