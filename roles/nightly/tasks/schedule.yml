---
- name: Refuse a time that is none
  ansible.builtin.fail:
    msg: "nightly_time: '{{ nightly_time }}' is no time of day. Give it in quotes, as in '02:30'."
  when: nightly_time | string is not match('([01]?[0-9]|2[0-3]):[0-5][0-9]$')

- name: Learn the controller's user and service manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", user, service_mgr]

- name: Look for a scheduler
  ansible.builtin.command:
    argv: [sh, -c, command -v crontab]
  register: __nightly_crontab
  changed_when: false
  check_mode: false
  # The next task fails instead, where systemd is missing too.
  failed_when: false

- name: Require a scheduler
  ansible.builtin.fail:
    msg: This machine has neither systemd nor cron. Install Debian's cron, or schedule nightly.yml in a CI system.
  when: ansible_facts['service_mgr'] != 'systemd' and __nightly_crontab.rc != 0

- name: Write the job
  when: nightly_state == 'present'
  block:
    - name: Create the job's directory
      ansible.builtin.file:
        path: "{{ __nightly_job_dir }}"
        state: directory
        mode: "0700"

    - name: Write its variables, which may hold secrets
      ansible.builtin.copy:
        content: "{{ dict(__nightly_names | zip(query('ansible.builtin.vars', *__nightly_names))) | to_nice_json }}\n"
        dest: "{{ __nightly_job_dir }}/variables.json"
        mode: "0600"
      vars:
        __nightly_names: "{{ __nightly_plan.invocation.names | reject('in', ['nightly_state', 'nightly_time']) }}"
      no_log: true

    - name: Write its command
      ansible.builtin.template:
        src: run.j2
        dest: "{{ __nightly_job_dir }}/run"
        mode: "0700"

- name: Use a systemd timer
  ansible.builtin.include_tasks: timer.yml
  when: ansible_facts['service_mgr'] == 'systemd'

- name: Use a cron entry
  ansible.builtin.cron:
    name: "{{ __nightly_job }}"
    hour: "{{ __nightly_clock[0] }}"
    minute: "{{ __nightly_clock[1] }}"
    job: "{{ (__nightly_job_dir ~ '/run') | quote | replace('%', '\\%') }}"
    state: "{{ nightly_state }}"
  when: ansible_facts['service_mgr'] != 'systemd'

- name: Remove the job
  ansible.builtin.file:
    path: "{{ __nightly_job_dir }}"
    state: absent
  when: nightly_state == 'absent'

- name: Say what was scheduled
  quiclab.testbed.say:
    text: "{{ __nightly_job_dir }}/run runs every day at {{ nightly_time }}, and logs to nightly.log in the history."
  when: nightly_state == 'present'
