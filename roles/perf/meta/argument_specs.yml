---
argument_specs:
  main:
    short_description: Install perf, and check that it sees user and kernel code
    description: Sets the fact C(perf_tool), with the program and the event that profiles are recorded with.
    examples: |
      - name: Install perf
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.perf]
    options:
      perf_packages:
        description: The Debian packages to install.
        type: list
        elements: str
      perf_keep_data:
        description: Also fetch each recording as perf wrote it.
        type: bool
  check:
    short_description: Only check the host's own perf, and set the fact C(perf_tool)
    options: {}
