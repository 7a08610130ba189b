---
- name: Look in the controller's cache for {{ __build.name }}
  ansible.builtin.stat:
    path: "{{ __build_archive }}"
    checksum_algorithm: sha256
  register: __build_in_cache
  delegate_to: localhost
  become: false

- name: Compile and cache {{ __build.name }}
  when:
    - inventory_hostname == __build_status.compiler
    - not __build_in_cache.stat.exists or __build_in_cache.stat.checksum != __build_checksum
  vars:
    __build_checksum: "{{ lookup('ansible.builtin.file', __build_archive ~ '.sha256', errors='ignore') }}"
  block:
    - name: Report a damaged cache entry
      quiclab.testbed.say:
        text: "{{ __build_archive }} does not match its checksum, and is made again."
      when: __build_in_cache.stat.exists

    - name: Compile {{ __build.name }}
      ansible.builtin.include_tasks: compile.yml
      when: not __build.on_host

    - name: Cache {{ __build.name }}
      ansible.builtin.include_tasks: cache.yml
      when: not __build_fault

- name: Install the cached {{ __build.name }}
  when: not __build.on_host and not __build_fault
  block:
    - name: Create the prefix of {{ __build.name }}
      ansible.builtin.file:
        path: "{{ __build.prefix }}"
        state: directory
        mode: "0755"

    - name: Unpack {{ __build.name }}
      ansible.builtin.unarchive:
        src: "{{ __build_archive }}"
        dest: "{{ __build.prefix }}"

    # Last, so that a prefix that was cut off halfway counts as absent.
    - name: Write the .installed mark of {{ __build.name }}
      ansible.builtin.copy:
        content: ""
        dest: "{{ __build.prefix }}/.installed"
        mode: "0644"
