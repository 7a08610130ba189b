---
# The endpoint's lock file pins and checksums every crate, AWS-LC's source among them.
rustls_recipe:
  name: rustls
  version: 0.23.49 on aws-lc-sys 0.48.0
  files: [endpoints/common, endpoints/rustls]
  steps:
    - [cargo, install, --locked, --no-track, --path, endpoints/rustls, --root, $PREFIX]
  checks:
    - [env, -C, endpoints/rustls, cargo, fmt, --check]
    - [env, -C, endpoints/rustls, cargo, clippy, --locked, --release, --, -Dwarnings]
