---
- name: Pack {{ __build.name }}
  quiclab.testbed.commands:
    what: "Packing {{ __build.name }}"
    commands:
      - [tar, --create, --gzip, --exclude=./.installed, "--file={{ __build.prefix }}.tar.gz", .]
    chdir: "{{ __build.prefix }}"

- name: Take the checksum of {{ __build.name }}
  ansible.builtin.stat:
    path: "{{ __build.prefix }}.tar.gz"
    checksum_algorithm: sha256
  register: __build_packed

# The archive is world-readable, and with become, fetch would load all of it into memory.
- name: Fetch {{ __build.name }}
  ansible.builtin.fetch:
    src: "{{ __build.prefix }}.tar.gz"
    dest: "{{ __build_archive }}"
    flat: true
  vars:
    # The keyword would lose to an inventory that sets the variable.
    ansible_become: false

- name: Keep the checksum of {{ __build.name }}
  ansible.builtin.copy:
    content: "{{ __build_packed.stat.checksum }}\n"
    dest: "{{ __build_archive }}.sha256"
    mode: "0644"
  delegate_to: localhost
  become: false

- name: Clean up after {{ __build.name }}
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ __build.prefix }}.tar.gz", "{{ __build.work }}"]
