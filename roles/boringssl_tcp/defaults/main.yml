---
boringssl_tcp_recipe:
  name: boringssl_tcp
  packages: [libclang-dev]
  needs: [boringssl]
  endpoint:
    role: boringssl_tcp
    environment: {BORING_BSSL_PATH: $BORINGSSL_PREFIX}
