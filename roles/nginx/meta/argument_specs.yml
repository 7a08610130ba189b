---
argument_specs:
  main:
    short_description: Build the TCP baseline, with nginx as server and curl as client
    examples: |
      - name: Build the nginx endpoint
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.nginx]
    options:
      nginx_server_recipe:
        description: How the C(build) role builds nginx.
        type: dict
      nginx_recipe:
        description: How it builds the endpoint, which drives nginx and libcurl.
        type: dict
