---
bootstrap_mirrors: []
bootstrap_archive: ""
