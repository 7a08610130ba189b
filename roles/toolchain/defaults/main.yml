---
toolchain_environment: {}
toolchain_conda_channel: conda-forge
