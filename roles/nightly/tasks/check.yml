---
- name: Check the notifications' settings
  ansible.builtin.import_tasks: notify.yml

- name: Refuse settings that could not notify
  ansible.builtin.fail:
    msg: "{{ __nightly_notified.failures | join(' ') }}"
  when: __nightly_notified.failures | length > 0
