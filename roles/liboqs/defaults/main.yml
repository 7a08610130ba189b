---
liboqs_release: "0.8.0"

# Families that files/algorithms.yml does not use are left out to save compile time. OQS_MINIMAL_BUILD
# would be finer, but in 0.8.0 it silently drops the AVX2 code.
liboqs_releases:
  "0.7.2":
    note: This is the last release with Kyber-90s, Dilithium-AES and SPHINCS+-Haraka.
    source:
      crate: oqs-sys
      version: 0.7.2
      sha256: b3929aaf333acdb26bfade2acc25bdfc927a013c87616509be67e0462a3c165b
      directory: liboqs
    options: >-
      {{ ['-DOQS_ENABLE_'] | product(['KEM_BIKE', 'KEM_FRODOKEM', 'KEM_HQC', 'KEM_NTRU', 'KEM_SABER',
                                      'SIG_FALCON', 'SIG_PICNIC', 'SIG_RAINBOW'], ['=OFF'])
         | map('join') + __liboqs_other_sphincs }}
  "0.8.0":
    note: This release has the round-3 algorithms of the papers.
    source:
      crate: oqs-sys
      version: 0.8.0
      sha256: 7fa114149fb6e5362b9cf539de9305a6a3cf1556fbfa93b5053b4f70cf3adfb9
      directory: liboqs
    options: []
  "0.13.0":
    note: This release's HQC has no AVX2 code, and is many times slower than in 0.8.0.
    source:
      crate: oqs-sys
      version: 0.11.0
      sha256: ac6d66ee528a895ce5cc08851698d109c5d7ee5d7a0b3b40d61550eda91e414f
      directory: liboqs
    options:
      - -DOQS_ENABLE_KEM_FRODOKEM=OFF
      - -DOQS_ENABLE_KEM_HQC=ON
      - -DOQS_ENABLE_SIG_CROSS=OFF
      - -DOQS_ENABLE_SIG_MAYO=OFF
      - -DOQS_ENABLE_SIG_UOV=OFF

liboqs_recipe:
  name: "liboqs-{{ liboqs_release }}"
  component: liboqs
  version: "{{ liboqs_release }}"
  note: "{{ __liboqs_chosen.note }} It has known flaws, and is for measurement only."
  source: "{{ __liboqs_chosen.source }}"
  files: [oqs]
  parts_needed_for:
    KEM_BIKE: [kem=bike]
    KEM_FRODOKEM: [kem=frodo]
    KEM_HQC: [kem=hqc]
    KEM_KYBER: [kem=kyber]
    KEM_ML_KEM: [kem=mlkem]
    SIG_DILITHIUM: [sig=dilithium]
    SIG_FALCON: [sig=falcon]
    SIG_ML_DSA: [sig=mldsa]
    SIG_SPHINCS: [sig=sphincs]
  steps:
    - "{{ __liboqs_configure + __liboqs_chosen.options }}"
    - [ninja, -C, build, -j$JOBS, install]
