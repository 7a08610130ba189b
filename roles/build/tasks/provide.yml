---
- name: Install {{ __build.name }}
  ansible.builtin.include_tasks: install.yml
  when: __build_status.lacking and not __build_fault and not ansible_check_mode

- name: Say that the host lacks {{ __build.listed }}
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} would get {{ __build.prefix }}."
  changed_when: true
  when: ansible_check_mode and not __build.on_host

- name: Lint and test {{ __build.name }}
  when: __build_wants_checks and inventory_hostname == __build_status.compiler
  block:
    - name: Run the checks, unless they have passed for this key
      ansible.builtin.include_tasks: check.yml
      when: __build_checked is not exists

    - name: Say that the checks have passed
      quiclab.testbed.say:
        text: "{{ __build.listed }} has passed its checks."
      when: __build_checked is exists
