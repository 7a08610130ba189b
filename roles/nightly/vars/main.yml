---
__nightly_plan: "{{ hostvars.localhost.plan_result }}"
__nightly_hostvars: >-
  {{ (['localhost'] + groups.clients | default([]) + groups.servers | default([])) | map('extract', hostvars) }}
__nightly_faults: >-
  {{ __nightly_hostvars | map(attribute='__nightly_fault', default='') | select | unique
     or ([(groups.clients + groups.servers) | join(' or ') ~ ' was unreachable for a while.']
         if __nightly_hostvars | selectattr('__nightly_stopped', 'defined') | list else []) }}

# One job for each history.
__nightly_job: "quiclab-nightly-{{ (__nightly_plan.history | hash)[:8] }}"
__nightly_job_dir: >-
  {{ lookup('ansible.builtin.env', 'XDG_CONFIG_HOME') or '~/.config' | expanduser }}/quiclab/{{ __nightly_job }}
__nightly_clock: "{{ nightly_time | string | split(':') | map('int') }}"
__nightly_become: "{{ ansible_facts['effective_user_id'] != 0 }}"
