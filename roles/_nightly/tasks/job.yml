---
- name: Refuse to replace a file of the user's
  quiclab.testbed.nightly_job:
    state: checked
    directory: "{{ __nightly_job_dir }}"
    history: "{{ plan_result.history }}"

# The test job has a directory of its own, so that a broken job never replaces one that works.
- name: Test the job with a dry run
  when: not ansible_check_mode
  vars:
    __nightly_test_dir: "{{ __nightly_job_dir }}.{{ plan_result.id }}"
  block:
    - name: Write the test job
      quiclab.testbed.nightly_job:
        state: present
        directory: "{{ __nightly_test_dir }}"
        script: "{{ lookup('ansible.builtin.template', 'run.j2') }}"
      changed_when: false

    - name: Run the test job without this login's environment and terminal
      ansible.builtin.command:
        argv: [env, --ignore-environment, setsid, --wait, "{{ __nightly_test_dir }}/run", --dry-run]
        expand_argument_vars: false
      register: __nightly_tested
      changed_when: false
      # The next task fails instead, with the way out.
      failed_when: false

    - name: Refuse a job that would not work
      ansible.builtin.fail:
        msg: |-
          Nothing was scheduled, because a dry run of the job failed in its own environment. A job has no ssh agent and
          no terminal, so give a key without a passphrase with --private-key, and a vault's password with
          --vault-password-file.
          {{ __nightly_tested.stdout | default(__nightly_tested.msg) }}
          {{ __nightly_tested.stderr | default('') }}
      when: __nightly_tested.rc != 0
  always:
    - name: Remove the test job
      quiclab.testbed.nightly_job:
        state: absent
        directory: "{{ __nightly_test_dir }}"
      changed_when: false

- name: Write the job
  quiclab.testbed.nightly_job:
    state: present
    directory: "{{ __nightly_job_dir }}"
    script: "{{ lookup('ansible.builtin.template', 'run.j2') }}"
