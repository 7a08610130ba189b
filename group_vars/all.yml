---
# This file has the site's overrides. Every default lives in a role; docs/variables.md lists them.
# What to measure (kem, sig, reps, ...) does not belong here: give it with -e or in an experiment file.

# Where compiled builds are kept on the controller.
# build_cache_dir: /srv/quiclab/builds

# The mirrors that the embedded lab is built from, as lines of sources.list.
# lab_mirrors:
#   - deb http://mirror.example.org/debian bullseye main

# Debian's archive, for hosts whose release is no longer supported.
# bootstrap_archive: http://mirror.example.org/debian-archive

# The environment in which hosts download the toolchain and the sources.
# toolchain_environment:
#   https_proxy: http://proxy.example.org:3128

# The CPUs that a host's endpoint is pinned to.
# measure_cpus: [2]
