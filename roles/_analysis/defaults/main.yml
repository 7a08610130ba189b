---
analysis_rules: ""
