---
- name: Look for systemd
  ansible.builtin.stat:
    path: /run/systemd/system
  register: __tuning_systemd

- name: Require systemd
  ansible.builtin.fail:
    msg: >-
      tuning_persist: {{ inventory_hostname }} does not boot with systemd, which is what applies the settings again.
  when: not __tuning_systemd.stat.exists
