---
- name: Install nftables
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: [nftables]

- name: Build the relay, for a kernel without netem
  ansible.builtin.include_role:
    name: quiclab.testbed.build
  vars:
    build_recipe: "{{ __link_relay_recipe }}"
