---
measure_port: 24000
measure_runner_port: 0
measure_cpus: default
measure_side: "{{ 'client' if 'clients' in group_names else 'server' }}"
measure_peer: "{{ measure_plan.peers[inventory_hostname] }}"
measure_parts: []
measure_before_trial: []
measure_after_trial: []
