---
argument_specs:
  main:
    short_description: Give a host the packages, builds and certificates that a plan needs
    description: It takes the plan's hold on the host, which the playbook must release.
    options:
      provision_plan:
        description: The result of the C(plan) role.
        type: dict
        required: true
      provision_hold_seconds:
        description: How long a playbook that dies here keeps other controllers off the host. A live one renews it.
        type: int
