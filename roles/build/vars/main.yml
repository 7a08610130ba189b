---
__build_archive: "{{ build_cache_dir }}/{{ __build.name }}-{{ __build.key }}.tar.gz"
__build_checked: >-
  {{ build_cache_dir }}/{{ __build.name }}-{{ __build.key }}-{{ (build_recipe.checks | to_json | hash)[:8] }}.checked
__build_environment: "{{ toolchain_variables | combine(__build.environment) }}"

__build_lacking: "{{ ansible_play_batch | map('extract', hostvars, ['__build', 'on_host']) is not all }}"

# Of the hosts that need the same build, the first compiles it.
__build_compiler: >-
  {{ ansible_play_batch | map('extract', hostvars)
     | selectattr('__build.key', 'defined') | selectattr('__build.key', 'eq', __build.key)
     | map(attribute='inventory_hostname') | first }}

__build_apt: [apt-get, "-oDir::State::Lists={{ __build.work }}/apt/lists", "-oDir::Cache={{ __build.work }}/apt"]
__build_apt_sources: >-
  {{ __build_apt + ['-oDir::Etc::SourceList=' ~ __build.work ~ '/apt/sources.list',
                    '-oDir::Etc::SourceParts=/dev/null'] }}
__build_repositories: >-
  {{ [build_debian_mirrors[build_recipe.source.suite]] if build_recipe.source.suite in build_debian_mirrors
     else __build_mirrors.stdout_lines[:1]
          + ([bootstrap_archive ~ '/debian'] if bootstrap_archive | default('') else []) }}

# Why this build, or one that it needs, failed. Only those from a user's own sources get this far.
__build_fault: "{{ __build.broken or hostvars[__build_compiler].__build_faults[__build.key] | default(none) }}"

__build_package: "{{ __build_download.files | first }}"
__build_untar:
  - [mkdir, package]
  - [tar, --extract, --no-same-owner, --strip-components=1, --directory=package, "--file={{ __build_package.path }}"]
__build_form: >-
  {{ __build_forms[build_recipe.source.form | default('dsc' if 'debian' in build_recipe.source else 'tar')] }}
__build_forms:
  tar: {extract: "{{ __build_untar }}"}
  # The .dsc file has the checksums of the rest. dpkg-source checks those, and applies Debian's patches.
  dsc:
    line: deb-src
    fetch: [source, --only-source, --download-only]
    pattern: "*.dsc"
    extract: [[dpkg-source, --extract, --no-copy, --require-strong-checksums, "{{ __build_package.path }}", package]]
  orig:
    line: deb-src
    fetch: [source, --only-source, --download-only, --tar-only]
    pattern: "*.orig.tar.?z"
    extract: "{{ __build_untar }}"
  deb:
    line: deb
    fetch: [download]
    pattern: "*.deb"
    extract: [[dpkg-deb, --extract, "{{ __build_package.path }}", package]]
