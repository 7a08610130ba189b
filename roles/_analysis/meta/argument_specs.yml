---
argument_specs:
  main:
    short_description: Internal to the playbooks. Writes a run's tables, figures and report
    options:
      analysis_rules:
        description: A file of attribution rules for profiles, which are tried before the built-in ones.
        type: path
