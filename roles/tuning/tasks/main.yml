---
- name: Check that the settings can be made permanent
  ansible.builtin.include_tasks: check_persist.yml
  when: tuning_persist | bool and not tuning_run

- name: Install the tuning tools
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: [ethtool, iproute2, iputils-ping]
  when: base_host is not defined

- name: Record, apply and read back the settings
  quiclab.testbed.tuning:
    state: tuned
    run: "{{ tuning_run or omit }}"
    interface: "{{ quiclab_interface }}"
    request: "{{ __tuning_request }}"
    force: "{{ tuning_force }}"
  register: __tuning_applied

- name: Check the MTU end to end
  ansible.builtin.include_tasks: probe.yml
  when: tuning_peer | length > 0 and 'mtu' in __tuning_applied.request | default({}) and not ansible_check_mode

- name: Keep the settings across reboots
  ansible.builtin.include_tasks: persist.yml
  when: tuning_persist | bool and not tuning_run
