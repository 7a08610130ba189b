---
dependencies:
  python: requirements/analysis.in
  system: meta/bindep.txt
