---
argument_specs:
  main:
    short_description: Fetch what a run wrote on a host
    options: &fetching
      artifacts_run: &run
        description: The run's id.
        type: str
        required: true
      artifacts_output:
        description: The run's directory on the controller.
        type: path
        required: true
  leftovers:
    short_description: Fetch what an interrupted run wrote on a host, if anything
    options: *fetching
  remove:
    short_description: Remove it from the host
    options:
      artifacts_run: *run
