---
- name: Check the login
  ansible.builtin.import_tasks: check.yml

- name: Record the environment for apt
  ansible.builtin.set_fact:
    bootstrap_environment: >-
      {{ toolchain_environment | default({}) | combine({'QUICLAB_ARCHIVE': bootstrap_archive})
         | combine({'APT_CONFIG': __bootstrap_apt ~ '/apt.conf'} if bootstrap_mirrors else {}) }}

# The mirrors get a configuration of their own, so that the host's apt sources stay as they are.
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
  when: not bootstrap_has_python
  block:
    - name: Refuse check mode on a host without Python
      ansible.builtin.fail:
        msg: "--check: {{ inventory_hostname }} lacks Python or iproute2. Run provision.yml --tags packages once."
      when: ansible_check_mode

    - name: Install Python and iproute2
      ansible.builtin.include_role:
        name: quiclab.testbed.packages
        tasks_from: install
        apply: {tags: [always]}
      vars:
        packages_names: [python3, iproute2]
