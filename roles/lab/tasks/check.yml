---
- name: Gather the controller's system and user
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", platform, distribution, user]

- name: Require a Debian-like Linux
  ansible.builtin.fail:
    msg: >-
      The embedded lab needs Linux namespaces and Debian's tools, and this machine runs
      {{ ansible_facts['distribution'] }} ({{ ansible_facts['system'] }}). {{ __lab_way_out }}
  when: ansible_facts['system'] != 'Linux' or ansible_facts['os_family'] != 'Debian'

- name: Require root
  block:
    - name: Try to make namespaces
      ansible.builtin.command:
        argv: [unshare, --net, --mount, --pid, --fork, --mount-proc, "true"]
      become: "{{ __lab_become }}"
      changed_when: false
      check_mode: false
  rescue:
    - name: Explain that the lab needs root
      ansible.builtin.fail:
        msg: >-
          The embedded lab needs root to make namespaces, and did not get it
          ({{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) | trim }}).
          Run as root or as a user with sudo (add -K if it asks for a password), outside an unprivileged
          container. Or: {{ __lab_way_out }}

- name: Check that the directory is the lab's own
  ansible.builtin.import_tasks: own.yml
  become: "{{ __lab_become }}"

- name: Check whether the lab is running
  ansible.builtin.command:
    argv: "{{ ['/sbin/start-stop-daemon', '--status'] + __lab_daemon }}"
  become: "{{ __lab_become }}"
  register: __lab_status
  changed_when: false
  # The exit codes 1 and 3 both mean that the lab is not running.
  failed_when: __lab_status.rc not in [0, 1, 3]
  check_mode: false
