---
argument_specs:
  main:
    short_description: Install Debian's Chromium and ChromeDriver
    description:
      - >-
        The host needs Debian 12 or later. A Chromium that it has already is used, if that is version 131 or later. If
        it lacks the driver, apt upgrades it to the version of the driver that it installs.
      - >-
        C(/opt/quiclab/browsers/chromium) gets the links C(browser) and C(driver), and C(build.json) with the versions
        that the two programs print.
    examples: |
      - name: Install Chromium
        hosts: clients
        become: true
        gather_facts: false
        roles: [quiclab.testbed.chromium]
    options: {}
  check:
    short_description: Fail with the remedy if the host's release has no usable Chromium, and change nothing
    options: {}
  remove:
    short_description: Remove Chromium, unless the host had it before. The libraries that it needed stay
    options: {}
