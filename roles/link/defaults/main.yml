---
link_profile: direct
link_rtt: default
link_loss: default
link_rate: default
link_initcwnd: default
