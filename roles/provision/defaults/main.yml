---
provision_hold_seconds: 1800
