---
# The code that applied the settings does so again at each boot, because interrupts get new numbers then.
- name: Install the code that applies the settings
  ansible.builtin.copy:
    src: "{{ lookup('quiclab.testbed.directory', 'collection') }}/plugins/module_utils/{{ item }}"
    dest: "{{ __tuning_boot_dir }}/quiclab/"
    mode: "0644"
    directory_mode: "0755"
  loop: [at_boot.py, host.py, settings.py]

- name: Write the settings down
  ansible.builtin.copy:
    content: "{{ {'interface': quiclab_interface, 'request': tuning_applied.request} | to_nice_json }}\n"
    dest: "{{ __tuning_boot_dir }}/tuning.json"
    mode: "0644"

- name: Install the unit
  ansible.builtin.template:
    src: quiclab-tuning.service.j2
    dest: "{{ __tuning_unit }}"
    mode: "0644"
  register: __tuning_unit_file

- name: Enable the unit
  ansible.builtin.systemd_service:
    name: "{{ __tuning_unit | basename }}"
    enabled: true
    daemon_reload: "{{ __tuning_unit_file is changed }}"
  when: not (ansible_check_mode and __tuning_unit_file is changed)
