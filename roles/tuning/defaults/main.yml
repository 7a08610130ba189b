---
tuning_mtu: default
tuning_offload: default
tuning_rcvbuf: default
tuning_sndbuf: default
tuning_governor: default
tuning_irq_cpus: default
tuning_peer: ""
tuning_persist: false
tuning_force: false
tuning_skip_fixed: false
tuning_evict: false
tuning_run: ""
