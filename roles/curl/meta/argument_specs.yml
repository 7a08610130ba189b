---
argument_specs:
  main:
    short_description: Build libcurl on the patched OpenSSL
    examples: |
      - name: Build libcurl
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.curl]
    options:
      curl_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
