---
# Each history has one job.
__nightly_job: "quiclab-nightly-{{ (plan_result.history | hash)[:8] }}"
__nightly_job_dir: >-
  {{ lookup('ansible.builtin.env', 'XDG_CONFIG_HOME') or '~/.config' | expanduser }}/quiclab/{{ __nightly_job }}
__nightly_clock: "{{ nightly_time | string | split(':') | map('int') }}"
__nightly_become: "{{ ansible_facts['effective_user_id'] != 0 }}"
