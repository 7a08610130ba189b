---
# apt keeps its state in the work directory, so the host needs no deb-src entry and gets none.
- name: Create apt's directory for {{ build_recipe.source.debian }}
  ansible.builtin.file:
    path: "{{ __build.work }}/apt/lists/partial"
    state: directory
    mode: "0755"

- name: Read the host's repositories
  ansible.builtin.command:
    argv: "{{ __build_apt + ['update'] }}"
  environment: "{{ __build_environment }}"
  changed_when: true

- name: Pick out Debian's own
  ansible.builtin.command:
    argv: >-
      {{ __build_apt + ['indextargets', '--format=$(REPO_URI)', 'Label: Debian', 'Created-By: Packages'] }}
    expand_argument_vars: false
  register: __build_mirrors
  changed_when: false

- name: Refuse a host without a Debian mirror
  ansible.builtin.fail:
    msg: >-
      The source package {{ build_recipe.source.debian }} comes from the host's Debian mirror,
      and apt reaches none. Check /etc/apt/sources.list, or name a mirror in build_debian_mirrors.
  when: __build_mirrors.stdout_lines | length == 0 and build_recipe.source.suite not in build_debian_mirrors

# The pinned checksum vouches for the package, so the host need not have that release's key.
- name: List the source packages of {{ build_recipe.source.suite }}
  ansible.builtin.copy:
    content: >
      {{ __build_form.line }} [trusted=yes check-valid-until=no]
      {{ build_debian_mirrors[build_recipe.source.suite] | default(__build_mirrors.stdout_lines[0]) }}
      {{ build_recipe.source.suite }} main
    dest: "{{ __build.work }}/apt/sources.list"
    mode: "0644"

- name: Download the source package {{ build_recipe.source.debian }}
  quiclab.testbed.commands:
    what: >-
      Downloading {{ __build_wanted }} (build_debian_mirrors can name a mirror with {{ build_recipe.source.suite }})
    commands: "{{ [__build_apt_sources] | product([['update'], __build_download_only]) | map('flatten') }}"
    chdir: "{{ __build.work }}/apt"
  environment: "{{ __build_environment }}"
  vars:
    __build_wanted: "{{ build_recipe.source.debian }}={{ build_recipe.source.version }}"
    __build_download_only: "{{ __build_form.fetch + [__build_wanted] }}"
    __build_apt_sources: >-
      {{ __build_apt + ['-oDir::Etc::SourceList=$WORK/apt/sources.list', '-oDir::Etc::SourceParts=/dev/null'] }}

- name: Find the download
  ansible.builtin.find:
    paths: "{{ __build.work }}/apt"
    patterns: "{{ __build_form.pattern }}"
    get_checksum: true
    checksum_algorithm: sha256
  register: __build_download

- name: Unpack the source if its checksum is the pinned one
  ansible.builtin.include_tasks: unpack.yml
