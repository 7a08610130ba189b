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
      curl_nghttp2_recipe:
        description: The recipe for nghttp2, with which libcurl speaks HTTP/2.
        type: dict
      curl_recipe:
        description: The recipe for libcurl.
        type: dict
