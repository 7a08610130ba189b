---
argument_specs:
  main:
    short_description: Install the pinned compilers under /opt/quiclab
    description: Sets the fact C(toolchain_variables), the environment in which to run them.
    examples: |
      - name: Install the compilers
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.toolchain]
    options:
      toolchain_environment:
        description: Environment variables for downloads and builds, such as C(https_proxy) or C(PIP_INDEX_URL).
        type: dict
      toolchain_conda_channel:
        description: The conda-forge channel, by name or as a mirror's URL.
        type: str
      bootstrap_environment:
        description: A fact of the C(bootstrap) role, the environment in which apt is run. By default none.
        type: dict
  debian:
    short_description: Install only Debian's C compiler and make, and set C(toolchain_variables)
    options: {}
  conda:
    short_description: Install further conda packages, once the compilers are there
    options:
      toolchain_conda_packages:
        description: The C(name), C(version) and C(sha256) of each package. Their dependencies are not installed.
        type: list
        elements: dict
        required: true
      toolchain_conda_prefix:
        description: The directory to install the packages into.
        type: path
        required: true
