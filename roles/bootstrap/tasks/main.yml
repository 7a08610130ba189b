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

- name: Publish the environment for apt
  ansible.builtin.set_fact:
    bootstrap_environment: >-
      {{ toolchain_environment | default({}) | combine({'QUICLAB_ARCHIVE': bootstrap_archive})
         | combine({'APT_CONFIG': __bootstrap_apt ~ '/apt.conf'} if bootstrap_mirrors else {}) }}

# Beside the host's own sources, which stay as they are.
- name: Give apt the site's mirrors
  ansible.builtin.raw: >-
    mkdir -p {{ __bootstrap_apt }}/lists/partial && cd {{ __bootstrap_apt }} &&
    if [ "$(cat {{ item.key }} 2>/dev/null)" != {{ item.value | trim | quote }} ];
    then printf '%s\n' {{ item.value | trim | quote }} >{{ item.key }} && echo written; fi
  loop: "{{ __bootstrap_files | dict2items if bootstrap_mirrors else [] }}"
  loop_control:
    label: "{{ item.key }}"
  register: __bootstrap_written
  changed_when: "'written' in __bootstrap_written.stdout"

- name: Install Python
  when: __bootstrap_found.stdout | regex_findall('has:(python3|ip):') | length < 2
  block:
    - name: Refuse to check a host that cannot be asked
      ansible.builtin.fail:
        msg: "--check: {{ inventory_hostname }} lacks Python or iproute2. Run provision.yml --tags packages once."
      when: ansible_check_mode

    - name: Ask apt for Python
      ansible.builtin.include_role:
        name: quiclab.testbed.packages
        tasks_from: install
        apply: {tags: [always]}
      vars:
        packages_names: [python3, iproute2]
