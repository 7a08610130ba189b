---
helpers:
  - libquiclab_provider`*

libraries:
  crypto: ["libquiclab_provider`*"]
