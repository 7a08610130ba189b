---
__build_archive: "{{ build_cache_dir }}/{{ __build.name }}-{{ __build.key }}.tar.gz"
__build_environment: "{{ toolchain_variables | combine(__build.environment) }}"

# Of the hosts that need the same build, the first compiles it.
__build_compiler: >-
  {{ ansible_play_batch | map('extract', hostvars)
     | selectattr('__build.key', 'defined') | selectattr('__build.key', 'eq', __build.key)
     | map(attribute='inventory_hostname') | first }}

__build_apt: [apt-get, "-oDir::State::Lists={{ __build.work }}/apt/lists", "-oDir::Cache={{ __build.work }}/apt"]

# Why this build, or one that it needs, failed. Only those from a user's own sources get this far.
__build_fault: "{{ __build.broken or hostvars[__build_compiler].__build_faults[__build.key] | default(none) }}"
