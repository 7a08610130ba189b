---
argument_specs:
  main:
    short_description: Build bin/certgen, which makes a CA and a server certificate
    options:
      certgen_recipe:
        description: What the C(build) role builds.
        type: dict
