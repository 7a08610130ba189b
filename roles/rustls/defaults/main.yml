---
# This recipe has no source, because Cargo.lock pins every crate, including the one that carries AWS-LC.
rustls_recipe:
  name: rustls
  version: 0.23.49 on aws-lc-sys 0.48.0
  endpoint:
    role: rustls
