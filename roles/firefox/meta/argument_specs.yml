---
argument_specs:
  main:
    short_description: Install the pinned Firefox and geckodriver from conda-forge
    description:
      - A Firefox that the host has from elsewhere is neither used nor changed.
      - >-
        C(/opt/quiclab/browsers/firefox) gets both programs, the links C(browser) and C(driver), and C(build.json) with
        the versions that the two programs print.
    examples: |
      - name: Install Firefox
        hosts: clients
        become: true
        gather_facts: false
        roles: [quiclab.testbed.firefox]
    options:
      firefox_conda_packages:
        description: The C(name), C(version) and C(sha256) of the conda packages of Firefox and geckodriver.
        type: list
        elements: dict
  remove:
    short_description: Remove Firefox. The libraries that it needed stay
    options: {}
