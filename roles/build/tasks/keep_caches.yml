---
- name: Look for the compiler caches of {{ __build.name }}
  ansible.builtin.stat:
    path: "{{ __build.compiler_caches.directory }}"
  register: __build_caches_made

- name: Copy to the controller the compiler caches of {{ __build.name }}
  quiclab.testbed.build_cache:
    archive: "{{ __build_caches_archive }}"
    prefix: "{{ __build.compiler_caches.directory }}"
  when: __build_caches_made.stat.exists
