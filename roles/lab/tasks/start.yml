---
- name: Start the lab's first process
  ansible.builtin.command:
    argv: "{{ __lab_start + __lab_daemon + __lab_init + __lab_addresses }}"
  changed_when: true
  vars:
    __lab_start: [/sbin/start-stop-daemon, --start, --background, --make-pidfile]
    __lab_init:
      - --
      - --pid
      - --mount-proc
      - --kill-child
      - "{{ lab_dir }}/lab-init"
      - "{{ __lab_image }}"
      - "{{ __lab_run_dir }}"
    __lab_addresses: >-
      {{ __lab_hosts | map(attribute='name') | zip(__lab_hosts | map(attribute='management')) | flatten }}

- name: Wait for the hosts' sshd
  ansible.builtin.wait_for:
    path: "{{ lab_dir }}/log"
    search_regex: "(?s)(.*)the lab (is up|has ended)"
    timeout: 90
  register: __lab_log

- name: Explain why the lab did not start
  ansible.builtin.fail:
    msg: "The embedded lab did not start:\n{{ __lab_log.match_groups[0] }}{{ __lab_way_out }}"
  when: __lab_log.match_groups[1] != 'is up'
