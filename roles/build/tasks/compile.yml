---
- name: Restore the compiler caches of {{ __build.name }}
  ansible.builtin.include_tasks: restore_caches.yml
  when: __build.compared

- name: Prepare the sources of {{ __build.name }}
  ansible.builtin.import_tasks: prepare.yml

- name: Announce {{ __build.name }}
  quiclab.testbed.say:
    text: "Compiling {{ __build.listed }} on {{ inventory_hostname }} (once; the controller keeps the result)."

- name: Run the steps of {{ __build.name }}
  quiclab.testbed.commands:
    what: "Building {{ __build.listed }}"
    commands: "{{ __build.steps }}"
    chdir: "{{ __build.work }}"
    log: "{{ __build.log }}"
    may_fail: "{{ __build.moved }}"
  environment: "{{ __build_environment }}"
  register: __build_made
  when: not __build_patched.broken

- name: Record the failure of {{ __build.listed }}
  when: __build_why is not none
  vars:
    __build_why: "{{ __build_patched.broken or __build_made.broken }}"
  block:
    - name: Say why the build is broken
      quiclab.testbed.say:
        text: "{{ __build_why }}"

    - name: Keep the reason for the report
      ansible.builtin.set_fact:
        __build_faults: "{{ __build_faults | default({}) | combine({__build.key: __build_why}) }}"

- name: Read the C compiler's version
  ansible.builtin.command:
    argv: [cc, -dumpfullversion]
  register: __build_gcc
  changed_when: false

- name: Look for code that was compiled for this CPU
  ansible.builtin.command:
    argv: [grep, -rqsaF, -e, .GCC.command.line, -e, target-cpu=native, "{{ __build.prefix }}"]
  register: __build_native
  changed_when: false
  failed_when: __build_native.rc not in [0, 1]
  when: build_flavor == 'native' and not __build_fault

- name: Record what went into {{ __build.name }}
  ansible.builtin.copy:
    content: >-
      {{ __build.record | combine(__build_seen, __build_optional.record | default({}), recursive=true) | to_nice_json }}
    dest: "{{ __build.prefix }}/build.json"
    mode: "0644"
  vars:
    __build_seen:
      toolchain: {gcc: "{{ __build_gcc.stdout }}"}
      native_code: "{{ __build_native.rc | default(1) == 0 }}"
  when: not __build_fault

# Candidates differ less from a baseline than from each other, so only the caches of a baseline are kept.
- name: Keep the compiler caches of {{ __build.name }}
  ansible.builtin.include_tasks: keep_caches.yml
  when: __build.compared and build_variant == 'baseline' and not __build_fault
