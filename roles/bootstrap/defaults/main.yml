---
bootstrap_mirrors: []
