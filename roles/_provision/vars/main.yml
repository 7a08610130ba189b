---
__provision_is_service_host: "{{ plan_step.spares_server and 'servers' in group_names }}"
