---
- name: Look on the host for the compiler caches of {{ __build.name }}
  ansible.builtin.stat:
    path: "{{ __build.compiler_caches.directory }}"
  register: __build_caches_on_host

- name: Look on the controller for the compiler caches of {{ __build.name }}
  quiclab.testbed.build_cache:
    archive: "{{ __build_caches_archive }}"
  register: __build_caches_kept
  when: not __build_caches_on_host.stat.exists

- name: Give a fresh host the compiler caches of an earlier baseline
  when: __build_caches_kept.intact | default(false)
  vars:
    __build_partial: "{{ __build.compiler_caches.directory }}.partial"
  block:
    - name: Remove what an interrupted transfer has left
      ansible.builtin.file:
        path: "{{ __build_partial }}"
        state: absent

    - name: Unpack the compiler caches of {{ __build.name }}
      quiclab.testbed.unpack:
        src: "{{ __build_caches_archive }}"
        dest: "{{ __build_partial }}"

    # If the other host's clock was ahead, cargo would take the cached results for newer than the next sources.
    - name: Put the compiler caches in place, with no time in the future
      quiclab.testbed.commands:
        what: "Restoring the compiler caches of {{ __build.name }}"
        commands:
          - [find, ., -newermt, now, -exec, touch, --no-dereference, "{}", +]
          - [mv, "{{ __build_partial }}", "{{ __build.compiler_caches.directory }}"]
        chdir: "{{ __build_partial }}"
