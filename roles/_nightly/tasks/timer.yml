---
- name: Change the units
  become: "{{ __nightly_become }}"
  vars:
    __nightly_unit: "/etc/systemd/system/{{ __nightly_job }}"
  block:
    - name: Install the units
      ansible.builtin.template:
        src: "nightly.{{ item }}.j2"
        dest: "{{ __nightly_unit }}.{{ item }}"
        mode: "0644"
      loop: [service, timer]
      register: __nightly_units
      when: nightly_state == 'present'

    - name: Look for the timer
      ansible.builtin.stat:
        path: "{{ __nightly_unit }}.timer"
      register: __nightly_timer

    - name: Start or stop the timer
      ansible.builtin.systemd_service:
        name: "{{ __nightly_job }}.timer"
        enabled: "{{ nightly_state == 'present' }}"
        state: >-
          {{ 'stopped' if nightly_state == 'absent' else 'restarted' if __nightly_units is changed else 'started' }}
        daemon_reload: "{{ __nightly_units is changed }}"
      when: __nightly_timer.stat.exists

    - name: Remove the units
      ansible.builtin.file:
        path: "{{ __nightly_unit }}.{{ item }}"
        state: absent
      loop: [service, timer]
      when: nightly_state == 'absent'
