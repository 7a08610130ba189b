---
__build_archive: "{{ build_cache_dir }}/{{ __build.name }}-{{ __build.key }}.tar.gz"
__build_caches_archive: "{{ build_cache_dir }}/compilers/{{ __build.compiler_caches.archive }}"
__build_checked: >-
  {{ build_cache_dir }}/{{ __build.name }}-{{ __build.key }}-{{ (__build.checks | to_json | hash)[:8] }}.checked
__build_wants_checks: "{{ build_checks | bool and __build.checks | length > 0 }}"
__build_path: "{{ '/usr/lib/ccache:' if __build.compared else '' }}{{ toolchain_variables.PATH }}"
__build_environment: "{{ toolchain_variables | combine(__build.environment, {'PATH': __build_path}) }}"

__build_batch: "{{ ansible_play_batch | map('extract', hostvars, '__build') | select('defined') }}"
__build_status: "{{ __build | quiclab.testbed.build_status(__build_batch) }}"

# This says why the build, or one that it needs, has failed. The play goes on only if that was a user's own source.
__build_fault: "{{ __build.broken or hostvars[__build_status.compiler].__build_faults[__build.key] | default(none) }}"

__build_apt: "{{ build_recipe.source | quiclab.testbed.debian_download(__build.work ~ '/apt') }}"
__build_apt_sources: >-
  {{ build_recipe.source | quiclab.testbed.debian_sources(
       build_debian_mirrors, __build_mirrors.stdout_lines, bootstrap_archive | default('')) }}
__build_package: "{{ __build_download.files | first }}"
