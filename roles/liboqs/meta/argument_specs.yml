---
argument_specs:
  main:
    short_description: Build one liboqs release as lib/libquiclab_oqs.so
    options:
      liboqs_release:
        description: The release to build, a key of O(liboqs_releases). The build is named C(liboqs-RELEASE).
        type: str
      liboqs_releases:
        description: For each release, the C(source) that carries it, its own CMake C(options) and a C(note).
        type: dict
