---
measure_port: 24000
# Different CPUs, in case both hosts are one machine, and not the first, which takes most interrupts.
measure_cpus: "{{ base_host.cpus_allowed[-2:][:1] if measure_side == 'client' else base_host.cpus_allowed[-1:] }}"
measure_side: "{{ 'client' if 'clients' in group_names else 'server' }}"
measure_peer: "{{ measure_plan.peers[inventory_hostname] }}"
measure_parts: []
measure_before_trial: []
measure_after_trial: []
