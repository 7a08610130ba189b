---
- name: Look on the host for {{ __build.name }}
  ansible.builtin.stat:
    path: "{{ __build.prefix }}/.installed"
  register: __build_on_host

- name: Bring to the hosts {{ __build.name }}
  ansible.builtin.include_tasks: install.yml
  when:
    - ansible_play_batch | map('extract', hostvars, ['__build_on_host', 'stat', 'exists']) is not all
    - not __build_fault
    - not ansible_check_mode

- name: Say that the host lacks {{ __build.listed }}
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} would get {{ __build.prefix }}."
  changed_when: true
  when: ansible_check_mode and not __build_on_host.stat.exists

- name: Lint and test {{ __build.name }}
  ansible.builtin.include_tasks: check.yml
  when: build_checks | bool and 'checks' in build_recipe and inventory_hostname == __build_compiler

- name: Note the prefix of {{ __build.name }}
  ansible.builtin.set_fact:
    build_installed: "{{ build_installed | default({}) | combine({__build.listed: __build_entry}) }}"
  vars:
    __build_entry:
      key: "{{ __build.key }}"
      prefix: "{{ __build.prefix }}"
      moved: "{{ __build.moved }}"
      broken: "{{ __build_fault }}"
