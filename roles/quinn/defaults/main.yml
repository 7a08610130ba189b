---
# This recipe has no source, because Cargo.lock pins every crate, including the one that carries AWS-LC.
quinn_recipe:
  name: quinn
  version: 0.11.12 with rustls 0.23.49 on aws-lc-sys 0.48.0
  endpoint:
    role: quinn
