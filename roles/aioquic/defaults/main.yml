---
aioquic_recipe:
  name: aioquic
  version: 1.9.3
  files: [aioquic]
  # Bullseye's Python is too old for aioquic.
  conda:
    - {name: python, version: 3.12.15, sha256: f8a38c33f627c68e35d02cc5a11eff25eadb853791ac40bf9cc569315d25bc54}
    - {name: libffi, version: 3.7.0, sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106}
    - {name: libzlib, version: 1.3.2, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
    - {name: openssl, version: 3.6.5, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
  steps:
    - [mkdir, --parents, $PREFIX]
    - [cp, --archive, conda/., aioquic/transfer.py, $PREFIX]
    - [pip, install, --no-cache-dir, --no-compile, --no-deps, --require-hashes, "--only-binary=:all:",
       --ignore-requires-python,
       --python-version=3.12, --platform=manylinux2014_x86_64, --platform=manylinux_2_28_x86_64,
       --target=$PREFIX/lib/python3.12/site-packages, --requirement=aioquic/requirements.txt]
    # The bytecode is compiled now, so that no trial waits for that.
    - [$PREFIX/bin/python3, -m, compileall, -q, --invalidation-mode=unchecked-hash,
       $PREFIX/lib/python3.12/site-packages]
