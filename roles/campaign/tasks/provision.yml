---
- name: Provision
  ansible.builtin.include_role:
    name: quiclab.testbed.provision
    rolespec_validate: false
  vars:
    provision_plan: "{{ campaign_step }}"

- name: Note that the host has been provisioned
  quiclab.testbed.provisioned:
    step: "{{ campaign_step }}"
    key: "{{ __campaign_provisioned.key }}"
  when: __campaign_provisioned.key is not none
