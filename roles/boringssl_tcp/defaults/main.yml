---
boringssl_tcp_recipe:
  name: boringssl_tcp
  files: [endpoints/common, endpoints/tls, endpoints/boringssl_tcp]
  packages: [libclang-dev]
  needs: [boringssl]
  steps:
    - [env, BORING_BSSL_PATH=$BORINGSSL_PREFIX,
       cargo, install, --locked, --no-track, --path, endpoints/boringssl_tcp, --root, $PREFIX]
  checks:
    - [env, -C, endpoints/boringssl_tcp, cargo, fmt, --check]
    - [env, -C, endpoints/boringssl_tcp, BORING_BSSL_PATH=$BORINGSSL_PREFIX,
       cargo, clippy, --locked, --release, --, -Dwarnings]
