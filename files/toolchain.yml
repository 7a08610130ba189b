---
# The compilers that Bullseye's own are too old for. This file is part of every build's key.
# The C compiler is Debian's, and follows from the host's release.

# From conda-forge. Each SHA-256 picks one build of its package.
conda:
  - name: rust
    version: 1.96.0
    sha256: d084a53a1ce2cea8d6f9cf45108e516a629118dd3f8fb3113d87d1dcd3eea669
  - name: rust-std-x86_64-unknown-linux-gnu
    version: 1.96.0
    sha256: e8c453fc331eedd6b7a02356d177802a2c03b0bc6490d86c0e63c15ef172d53f

# Wheels for x86-64. py-rattler is the client that installs the conda packages.
pip:
  - name: cmake
    version: 3.31.10
    sha256: 2f766bb46367e5e0559fa33184653754bce044583a06014dcaebf8e6dff8a1f1
  - name: py-rattler
    version: 0.25.0
    sha256: b642304155f492c7dd3eb772df5e8e97942bff445ab8e343dc7a173e3efbfcf1
