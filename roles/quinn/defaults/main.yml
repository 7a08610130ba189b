---
# The endpoint's lock file pins and checksums every crate, AWS-LC's source among them.
quinn_recipe:
  name: quinn
  version: 0.11.12 with rustls 0.23.49 on aws-lc-sys 0.48.0
  files: [endpoints/common, endpoints/rustls, endpoints/quinn]
  steps:
    - [cargo, install, --locked, --no-track, --path, endpoints/quinn, --root, $PREFIX]
  checks:
    - [env, -C, endpoints/quinn, cargo, fmt, --check]
    - [env, -C, endpoints/quinn, cargo, clippy, --locked, --release, --, -Dwarnings]
