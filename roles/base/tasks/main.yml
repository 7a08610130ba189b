---
- name: Install the measuring tools
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    rolespec_validate: false
    apply: {tags: [packages]}
  vars:
    packages_names: "{{ base_packages }}"
  tags: [packages]

- name: Describe the host
  quiclab.testbed.host_info:
    interface: "{{ quiclab_interface }}"
  register: __base_described
  tags: [always]

- name: Record the description
  ansible.builtin.set_fact:
    base_host: "{{ __base_described.host }}"
    base_prefixes: "{{ __base_described.prefixes }}"
  tags: [always]

- name: Address the test link, and bring it up
  quiclab.testbed.address:
    interface: "{{ quiclab_interface }}"
    address: "{{ quiclab_address }}"
  tags: [link]
