---
# apt keeps its state in the work directory, so the host needs no deb-src entry and gets none.
- name: Create apt's directory for {{ build_recipe.source.debian }}
  ansible.builtin.file:
    path: "{{ __build.work }}/apt/lists/partial"
    state: directory
    mode: "0755"

- name: Read the host's repositories
  ansible.builtin.command:
    argv: "{{ __build_apt.update_host }}"
  environment: "{{ __build_environment }}"
  changed_when: true
  # One dead repository fails the update. The tasks below fail if the one that matters is dead.
  failed_when: false

- name: Find the host's Debian mirror
  ansible.builtin.command:
    argv: "{{ __build_apt.list_mirrors }}"
    expand_argument_vars: false
  register: __build_mirrors
  changed_when: false

- name: Refuse a host without a Debian mirror
  ansible.builtin.fail:
    msg: >-
      The source package {{ build_recipe.source.debian }} comes from the host's Debian mirror,
      and apt reaches none. Check /etc/apt/sources.list, or name a mirror in build_debian_mirrors.
  when: __build_apt_sources | length == 0

- name: List the source packages of {{ build_recipe.source.suite }}
  ansible.builtin.copy:
    content: "{{ __build_apt_sources | join('\n') }}\n"
    dest: "{{ __build.work }}/apt/sources.list"
    mode: "0644"

- name: Read the index of {{ build_recipe.source.suite }}
  ansible.builtin.command:
    argv: "{{ __build_apt.update_index }}"
  environment: "{{ __build_environment }}"
  changed_when: true
  # A release is on the mirror or in the archive. The download fails if it is in neither.
  failed_when: false

- name: Download the source package {{ build_recipe.source.debian }}
  quiclab.testbed.commands:
    what: >-
      Downloading {{ __build_apt.wanted }}
      (build_debian_mirrors can name a mirror with {{ build_recipe.source.suite }})
    commands: ["{{ __build_apt.download }}"]
    chdir: "{{ __build.work }}/apt"
  environment: "{{ __build_environment }}"

- name: Find the download
  ansible.builtin.find:
    paths: "{{ __build.work }}/apt"
    patterns: "{{ __build_apt.pattern }}"
    get_checksum: true
    checksum_algorithm: sha256
  register: __build_download
