---
# Only `raw` works on a host without Python.
- name: Look for Python and sudo
  ansible.builtin.raw: >-
    echo "user:$(id -u):"; for path in /usr/bin/python3 /usr/bin/sudo /sbin/ip;
    do test -e $path && echo "has:${path##*/}:"; done; true
  vars:
    ansible_become: false
    ansible_ssh_use_tty: false
  register: __bootstrap_found
  changed_when: false
  check_mode: false

- name: Require a login that prints nothing
  ansible.builtin.fail:
    msg: >-
      The shell of {{ inventory_hostname }} prints {{ __bootstrap_noise[:80] | to_json }} before each command, which
      breaks sftp and scp. In its ~/.bashrc, print only in interactive shells.
  when: __bootstrap_noise | length > 0
  vars:
    __bootstrap_noise: "{{ __bootstrap_found.stdout | regex_replace('(?s)user:[0-9]+:.*') }}"

- name: Require a way to become root
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} has no sudo, and Ansible does not log in as root. Set ansible_user=root, or
      ansible_become_method=su and add -K for root's password.
  when:
    - ansible_user | default('') != 'root' and ansible_become_method | default('sudo') == 'sudo'
    - "'has:sudo:' not in __bootstrap_found.stdout"

- name: Record whether the host has Python and iproute2
  ansible.builtin.set_fact:
    bootstrap_has_python: "{{ __bootstrap_found.stdout | regex_findall('has:(python3|ip):') | length == 2 }}"
