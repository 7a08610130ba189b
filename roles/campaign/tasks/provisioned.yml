---
- name: Set the facts that provisioning would  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    base_host: "{{ __campaign_provisioned.facts.base_host }}"
    build_installed: "{{ __campaign_provisioned.facts.build_installed }}"
    certs_directories: "{{ __campaign_provisioned.facts.certs_directories }}"
