---
- name: Create cargo's cache
  ansible.builtin.file:
    path: "{{ __build_environment.CARGO_HOME }}/registry/cache"
    state: directory
    mode: "0755"

- name: Look for an earlier download of {{ build_recipe.source.crate }}
  ansible.builtin.find: &find_download
    paths: "{{ __build_environment.CARGO_HOME }}/registry/cache"
    # The file's name may carry build metadata, as in 0.11.0+liboqs-0.13.0.
    patterns: "{{ (build_recipe.source.crate ~ '-' ~ build_recipe.source.version) | regex_escape }}(\\+.*)?\\.crate$"
    use_regex: true
    recurse: true
    get_checksum: true
    checksum_algorithm: sha256
  register: __build_download

# cargo does not verify a download that it has cached.
- name: Remove a damaged download
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: >-
    {{ __build_download.files | rejectattr('checksum', 'eq', build_recipe.source.sha256) | map(attribute='path') }}

# `cargo info` downloads one crate, without its dependencies, from the registry that cargo is set up for.
- name: Download the crate {{ build_recipe.source.crate }}
  ansible.builtin.command:
    argv: [cargo, info, --quiet, "{{ build_recipe.source.crate }}@{{ build_recipe.source.version }}"]
    chdir: "{{ __build.work }}"
  environment: "{{ __build_environment }}"
  changed_when: true

- name: Find the download
  ansible.builtin.find: *find_download
  register: __build_download
