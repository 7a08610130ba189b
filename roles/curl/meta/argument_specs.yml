---
argument_specs:
  main:
    short_description: Build libcurl on the patched OpenSSL
    options:
      curl_recipe:
        description: What the C(build) role builds.
        type: dict
