---
- name: Refuse an invalid time
  ansible.builtin.fail:
    msg: "nightly_time: '{{ nightly_time }}' is not a time of day. Give it in quotes, as in '02:30'."
  when: nightly_time | string is not match('([01]?[0-9]|2[0-3]):[0-5][0-9]$')

- name: Gather the controller's user and service manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", user, service_mgr]

- name: Look for cron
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

- name: Test and write the job
  ansible.builtin.include_tasks: job.yml
  when: nightly_state == 'present'

- name: Use a systemd timer
  ansible.builtin.include_tasks: timer.yml
  when: ansible_facts['service_mgr'] == 'systemd'

- name: Use cron
  when: ansible_facts['service_mgr'] != 'systemd'
  vars:
    __nightly_command: "{{ (__nightly_job_dir ~ '/run') | quote | replace('%', '\\%') }}"
  block:
    # The network may not be up yet when cron starts.
    - name: Run a missed night at boot
      ansible.builtin.cron:
        name: "{{ __nightly_job }}-missed"
        special_time: reboot
        job: "sleep 120; {{ __nightly_command }} --if-missed"
        state: "{{ nightly_state }}"

    - name: Run the job every day
      ansible.builtin.cron:
        name: "{{ __nightly_job }}"
        hour: "{{ __nightly_clock[0] }}"
        minute: "{{ __nightly_clock[1] }}"
        job: "{{ __nightly_command }}"
        state: "{{ nightly_state }}"

- name: Remove the job
  quiclab.testbed.nightly_job:
    directory: "{{ __nightly_job_dir }}"
    history: "{{ plan_result.history }}"
    state: absent
  when: nightly_state == 'absent'

- name: Show what was scheduled
  quiclab.testbed.say:
    text: "{{ __nightly_job_dir }}/run runs every day at {{ nightly_time }}, and logs to nightly.log in the history."
  when: nightly_state == 'present'
