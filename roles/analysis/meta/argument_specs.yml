---
argument_specs:
  main:
    short_description: Judge a run, write its tables, figures and report, and fail if it is not acceptable
    description: Runs on the controller, and needs no testbed host.
    examples: |
      - name: Write the report of a run
        hosts: localhost
        gather_facts: false
        roles:
          - role: quiclab.testbed.analysis
            analysis_run: "{{ playbook_dir }}/results/latest"
    options:
      analysis_run:
        description: The run's directory.
        type: path
        required: true
      analysis_command:
        description: The command that resumes the run, for the offer to make it more exact.
        type: str
      analysis_rules:
        description: A file of attribution rules for profiles, which are tried before the built-in ones.
        type: path
  install:
    short_description: Provide the analysis's libraries, so that a lack of them shows before anything is measured
    options: {}
  call:
    short_description: Run quiclab-analyze, and set the fact C(analysis_answer) to what it says
    options:
      analysis_arguments:
        description: The subcommand and its arguments.
        type: list
        elements: str
        required: true
