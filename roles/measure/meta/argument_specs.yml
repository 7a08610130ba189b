---
argument_specs:
  main:
    short_description: Tune, measure and fetch each slice of a plan, and then restore the hosts
    description:
      - Needs the C(provision) role, and a play over both hosts with C(any_errors_fatal).
      - A fault while measuring goes into the manifest and does not fail the play, so that a report can follow.
    examples: |
      # Options: -e reps=2
      - name: Plan
        hosts: localhost
        gather_facts: false
        roles:
          - role: quiclab.testbed.plan
            plan_command: pq

      - name: Provision and measure
        hosts: clients:servers
        become: true
        gather_facts: false
        any_errors_fatal: true
        vars:
          provision_plan: "{{ hostvars.localhost.plan_result }}"
          measure_plan: "{{ provision_plan.parts[0] }}"
        roles: [quiclab.testbed.provision, quiclab.testbed.measure]
    options:
      measure_plan:
        description: One of the C(parts) in the result of the C(plan) role.
        type: dict
        required: true
      measure_parts:
        description: All parts of the run, so that one which never began can be resumed too.
        type: list
        elements: dict
      measure_side:
        description: This host's side.
        type: str
        choices: [client, server]
      measure_peer:
        description: The inventory name of the other side.
        type: str
      measure_port:
        description: The first of up to 1000 ports that the trials use on the server.
        type: int
      measure_runner_port:
        description: The TCP port on which the server's runner takes the client's messages, or 0 for any free one.
        type: int
      measure_cpus:
        description: The CPUs that this host's endpoint is pinned to, as a list. C(default) chooses one by topology.
        type: raw
      measure_before_trial:
        description: A command as a list of arguments, or a list of such commands, to run before each trial.
        type: list
        elements: raw
      measure_after_trial:
        description: The same for after each trial. If either fails, so does the trial.
        type: list
        elements: raw
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      quiclab_address:
        description: Its address with the prefix length.
        type: str
        required: true
      quiclab_pair:
        description: The name of the host's pair. By default C(default).
        type: raw
      build_installed:
        description: A fact of the C(build) role, the builds that the host has been given.
        type: dict
        required: true
      certs_directories:
        description: A fact of the C(certs) role, the certificates' directories by name.
        type: dict
        required: true
      perf_tool:
        description: A fact of the C(perf) role, which a plan with profiles needs.
        type: dict
      tuning_force:
        description: As for the C(tuning) role.
        type: bool
      tuning_irq_cpus:
        description: As for the C(tuning) role. The endpoint's CPU is chosen apart from these.
        type: raw
