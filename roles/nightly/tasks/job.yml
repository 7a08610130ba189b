---
- name: Refuse to replace a file of the user's
  quiclab.testbed.nightly_job:
    state: checked
    directory: "{{ __nightly_job_dir }}"
    history: "{{ __nightly_plan.history }}"

# In a directory of its own, so that a job that does not work replaces none that does.
- name: Prove the job by a dry run
  when: not ansible_check_mode
  vars:
    __nightly_trial: "{{ __nightly_job_dir }}.{{ __nightly_plan.id }}"
  block:
    - name: Write the job to try
      quiclab.testbed.nightly_job:
        state: present
        directory: "{{ __nightly_trial }}"
        script: "{{ lookup('ansible.builtin.template', 'run.j2') }}"
      changed_when: false

    - name: Run it without this login's environment and terminal
      ansible.builtin.command:
        argv: [env, --ignore-environment, setsid, --wait, "{{ __nightly_trial }}/run", --dry-run]
        expand_argument_vars: false
      register: __nightly_proof
      changed_when: false
      # The next task fails instead, with the way out.
      failed_when: false

    - name: Refuse a job that would not work
      ansible.builtin.fail:
        msg: |-
          Nothing was scheduled, because a dry run of the job failed in its own environment. That has no ssh agent and
          no terminal, so give a key without a passphrase with --private-key, and a vault's password with
          --vault-password-file.
          {{ __nightly_proof.stdout | default(__nightly_proof.msg) }}
          {{ __nightly_proof.stderr | default('') }}
      when: __nightly_proof.rc != 0
  always:
    - name: Remove the job that was tried
      quiclab.testbed.nightly_job:
        state: absent
        directory: "{{ __nightly_trial }}"
      changed_when: false

- name: Write the job
  quiclab.testbed.nightly_job:
    state: present
    directory: "{{ __nightly_job_dir }}"
    script: "{{ lookup('ansible.builtin.template', 'run.j2') }}"
