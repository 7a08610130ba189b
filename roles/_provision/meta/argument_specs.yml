---
argument_specs:
  main:
    short_description: Internal to the playbooks. Gives a host the packages, builds and certificates that a plan needs
    options: &options
      provision_hold_seconds:
        description: How long a playbook that dies here keeps other controllers off the host.
        type: int
      perf_packages:
        description: The Debian packages that a profile needs.
        type: list
        elements: str
      perf_keep_data:
        description: Also fetch each recording as perf wrote it.
        type: bool
  cached:
    short_description: Internal to the playbooks. Does the same, unless the cached facts show that the host has it all
    options: *options
