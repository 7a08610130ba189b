---
openssl_tcp_recipe:
  name: openssl_tcp
  needs: [openssl, provider]
  endpoint:
    role: openssl_tcp
    environment: {OPENSSL_DIR: $OPENSSL_PREFIX}
