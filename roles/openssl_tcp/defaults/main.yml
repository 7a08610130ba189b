---
openssl_tcp_recipe:
  name: openssl_tcp
  files: [endpoints/common, endpoints/openssl, endpoints/openssl_tcp]
  needs: [openssl, provider]
  steps:
    - [env, OPENSSL_DIR=$OPENSSL_PREFIX,
       cargo, install, --locked, --no-track, --path, endpoints/openssl_tcp, --root, $PREFIX]
  checks:
    - [env, -C, endpoints/openssl_tcp, cargo, fmt, --check]
    - [env, -C, endpoints/openssl_tcp, OPENSSL_DIR=$OPENSSL_PREFIX,
       cargo, clippy, --locked, --release, --, -Dwarnings]
