---
- name: Start the lab, unless its last host answers
  ansible.builtin.include_tasks: up.yml
  when: __lab_last_socket is not quiclab.testbed.listening

- name: Add the hosts to the inventory
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.group }}"
    ansible_connection: ssh
    ansible_user: root
    ansible_ssh_args: "-F {{ __lab_run_dir }}/ssh_config"
    ansible_pipelining: true
    ansible_python_interpreter: /usr/bin/python3
    quiclab_pair: "{{ item.pair }}"
    quiclab_interface: test0
    quiclab_address: "{{ item.address }}"
  loop: "{{ __lab_hosts }}"
  changed_when: false
