---
argument_specs:
  main:
    short_description: Build the TCP baseline, with nginx as server and curl as client
    options:
      nginx_server_recipe:
        description: How the C(build) role builds nginx.
        type: dict
      nginx_recipe:
        description: How it builds the endpoint, which drives nginx and libcurl.
        type: dict
