---
analysis_rules: ""
analysis_command: ""
