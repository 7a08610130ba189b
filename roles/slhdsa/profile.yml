---
own:
  signature:
    - libquiclab_oqs`*slh_*
