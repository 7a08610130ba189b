---
# These tasks also work on a host without Python.
- name: Show which packages the host lacks
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} would get {{ __packages_missing | join(', ') }}."
  changed_when: true
  when: ansible_check_mode

- name: Install the packages with apt
  ansible.builtin.script:
    cmd: "install-packages {{ __packages_missing | map('quote') | join(' ') }}"
  environment: "{{ bootstrap_environment | default({}) | combine(__packages_suite_environment) }}"
  vars:
    __packages_suite_environment:
      QUICLAB_SECURITY_SUITE: "{{ 'true' if packages_from_security_suite | default(false) | bool else 'false' }}"
  register: __packages_apt
  changed_when: true
  # The next task fails instead, with the way out.
  failed_when: false
  when: not ansible_check_mode

- name: Explain that apt failed
  ansible.builtin.fail:
    msg: |-
      apt could not install {{ __packages_missing | join(', ') }}:
      {{ __packages_apt.stdout | default(__packages_apt.msg) | trim }}
      If the release is no longer supported, give the URL of Debian's archive as bootstrap_archive, or other sources
      as bootstrap_mirrors. A proxy goes in toolchain_environment.
  when: not ansible_check_mode and __packages_apt.rc | default(1) != 0

- name: Warn that the packages came from other sources
  quiclab.testbed.say:
    text: "{{ inventory_hostname }}: {{ __packages_apt.stdout | regex_search('Notice: .*') | trim }}"
  when: "'Notice: ' in __packages_apt.stdout | default('')"
