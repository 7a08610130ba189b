---
argument_specs:
  main:
    short_description: Fetch what a run wrote on a host
    description: Fetches C(/var/lib/quiclab/runs/RUN), and registers the module's result as C(artifacts_fetched).
    examples: |
      - name: Fetch what a run left on the hosts
        hosts: clients:servers
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.artifacts
            artifacts_run: 0123456789ab
            artifacts_output: "{{ playbook_dir }}/rescued"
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
    short_description: Remove it from the host, and register the result as C(artifacts_removed)
    options:
      artifacts_run: *run
