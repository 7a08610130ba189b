---
provider_recipe:
  name: provider
  files: [oqs/quiclab_oqs.h, provider]
  generated:
    provider/catalogue.h: "{{ lookup('ansible.builtin.template', role_path ~ '/../../files/catalogue.h.j2') }}"
  needs: [openssl]
  steps:
    - [cmake, -Sprovider, -Bbuild, -GNinja, -DCMAKE_BUILD_TYPE=Release, -DOPENSSL_ROOT_DIR=$OPENSSL_PREFIX,
       -DCMAKE_INSTALL_PREFIX=$PREFIX]
    - [ninja, -C, build, -j$JOBS, install]
