---
__liboqs_chosen: "{{ liboqs_releases[liboqs_release] | default(undef(__liboqs_unknown)) }}"
__liboqs_unknown: >-
  liboqs_release: unknown value '{{ liboqs_release }}'. Choose from {{ liboqs_releases | join(', ') }}.

__liboqs_configure:
  - cmake
  - -Soqs
  - -Bbuild
  - -GNinja
  - -DCMAKE_BUILD_TYPE=Release
  - -DCMAKE_INSTALL_PREFIX=$PREFIX
  - -DOQS_ENABLE_KEM_CLASSIC_MCELIECE=OFF
  - -DOQS_ENABLE_KEM_NTRUPRIME=OFF

# Of the 36 variants of SPHINCS+ in 0.7.2, the catalogue has the three that are fast, simple and use Haraka.
__liboqs_other_sphincs: >-
  {{ ['-DOQS_ENABLE_SIG_sphincs_'] | product(['haraka_', 'sha256_', 'shake256_'], ['128', '192', '256'], ['f_', 's_'],
                                             ['simple=OFF', 'robust=OFF'])
     | map('join') | reject('search', 'haraka_...f_simple') }}
