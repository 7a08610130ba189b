---
- name: Create the job's directory
  ansible.builtin.file:
    path: "{{ __nightly_write_to }}"
    state: directory
    mode: "0700"
  register: __nightly_written
  changed_when: __nightly_written is changed and not __nightly_scratch

- name: Write its variables, which may hold secrets
  ansible.builtin.copy:
    content: "{{ dict(__nightly_names | zip(query('ansible.builtin.vars', *__nightly_names))) | to_nice_json }}\n"
    dest: "{{ __nightly_write_to }}/variables.json"
    mode: "0600"
  vars:
    __nightly_names: "{{ __nightly_plan.invocation.names | reject('in', ['nightly_state', 'nightly_time']) }}"
  no_log: true
  register: __nightly_written
  changed_when: __nightly_written is changed and not __nightly_scratch

# No diff, because a proxy's URL may hold a password.
- name: Write its command
  ansible.builtin.template:
    src: run.j2
    dest: "{{ __nightly_write_to }}/run"
    mode: "0700"
  diff: false
  register: __nightly_written
  changed_when: __nightly_written is changed and not __nightly_scratch
