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
        description: The recipe for nginx.
        type: dict
      nginx_recipe:
        description: The recipe for the endpoint, which drives nginx and libcurl.
        type: dict
