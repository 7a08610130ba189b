---
own:
  tls_other:
    - libcurl`ossl_*
  connection:
    - libcurl`*
    - libnghttp2`*

libraries:
  HTTP: ["libcurl`*", "libnghttp2`*"]

components:
  curl: ["libcurl`*"]
