---
- name: Look in the controller's cache for {{ __build.name }}
  quiclab.testbed.build_cache:
    archive: "{{ __build_archive }}"
  register: __build_in_cache

- name: Compile and cache {{ __build.name }}
  when: inventory_hostname == __build_status.compiler and not __build_in_cache.intact
  block:
    - name: Report a damaged cache entry
      quiclab.testbed.say:
        text: "{{ __build_archive }} does not match its checksum, and is made again."
      when: __build_in_cache.exists

    - name: Compile {{ __build.name }}
      ansible.builtin.include_tasks: compile.yml
      when: not __build.on_host

    - name: Cache {{ __build.name }}
      quiclab.testbed.build_cache:
        archive: "{{ __build_archive }}"
        prefix: "{{ __build.prefix }}"
        work: "{{ __build.work }}"
      when: not __build_fault

# If the unpacking is interrupted, the prefix lacks the mark and counts as absent.
- name: Install the cached {{ __build.name }}
  quiclab.testbed.unpack:
    src: "{{ __build_archive }}"
    dest: "{{ __build.prefix }}"
    mark: .installed
  when: not __build.on_host and not __build_fault
