---
argument_specs:
  main:
    short_description: Tune, measure and fetch each slice of a plan, and then restore the hosts
    description:
      - Needs the C(provision) role, and a play over both hosts with C(any_errors_fatal).
      - A fault while measuring goes into the manifest and does not fail the play, so that a report can follow.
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
