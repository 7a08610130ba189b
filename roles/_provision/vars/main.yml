---
__provision_is_service_host: "{{ plan_step.spares_server and 'servers' in group_names }}"
__provision_is_middle: "{{ 'middle' in group_names }}"
__provision_emulates_in_the_middle: "{{ plan_step.emulates and quiclab_forwarding | default('bridge') == 'bridge' }}"
__provision_browsers: "{{ plan_step.browsers if 'clients' in group_names else {} }}"
