---
build_cache_dir: "{{ lookup('quiclab.testbed.directory', 'cache') }}/builds"
build_flavor: generic
build_checks: false
build_variant: default
build_sources: {}
build_compared: []
build_traits: []
build_debian_mirrors: {}
