---
provision_hold_seconds: 300
