---
# In a directory of its own, so that a job that does not work replaces none that does.
- name: Prove the job by a dry run
  when: not ansible_check_mode
  vars:
    __nightly_write_to: "{{ __nightly_job_dir }}.trial"
    __nightly_scratch: true
  block:
    - name: Write the job to try
      ansible.builtin.import_tasks: job_files.yml

    - name: Run it without this login's environment and terminal
      ansible.builtin.command:
        argv: [env, --ignore-environment, setsid, --wait, "{{ __nightly_write_to }}/run", --dry-run]
        expand_argument_vars: false
      register: __nightly_proof
      changed_when: false
      # The next task fails instead, with the way out.
      failed_when: false

    - name: Refuse a job that would not work
      ansible.builtin.fail:
        msg: |-
          Nothing was scheduled, because a dry run of the job failed in its own environment. That has no ssh agent and
          no terminal, so give a key without a passphrase with --private-key.
          {{ __nightly_proof.stdout | default(__nightly_proof.msg) }}
          {{ __nightly_proof.stderr | default('') }}
      when: __nightly_proof.rc != 0
  always:
    - name: Remove the job that was tried
      ansible.builtin.file:
        path: "{{ __nightly_write_to }}"
        state: absent
      changed_when: false

- name: Write the job
  ansible.builtin.import_tasks: job_files.yml
  vars:
    __nightly_write_to: "{{ __nightly_job_dir }}"
    __nightly_scratch: false

- name: Count missed nights from now
  ansible.builtin.copy:
    content: ""
    dest: "{{ __nightly_job_dir }}/started"
    mode: "0600"
    force: false
