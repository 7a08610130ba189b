---
argument_specs:
  main:
    short_description: Build one liboqs release as lib/libquiclab_oqs.so
    examples: |
      - name: Build liboqs 0.13.0
        hosts: builders
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.liboqs
            liboqs_release: "0.13.0"
    options:
      liboqs_release:
        description: The release to build, a key of O(liboqs_releases). The build is named C(liboqs-RELEASE).
        type: str
      liboqs_releases:
        description: For each release, the C(source) that carries it, its own CMake C(options) and a C(note).
        type: dict
      liboqs_recipe:
        description: The recipe that this role gives to the C(build) role.
        type: dict
