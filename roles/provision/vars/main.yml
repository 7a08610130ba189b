---
__provision_for_a_service: "{{ provision_plan.spares_server | default(false) }}"
__provision_is_spared: "{{ __provision_for_a_service and 'servers' in group_names }}"
