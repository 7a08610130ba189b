---
- name: Install the compilers
  ansible.builtin.include_role:
    name: quiclab.testbed.toolchain
    tasks_from: "{{ 'debian' if build_recipe.toolchain | default('') == 'debian' else 'main' }}"

- name: Install the packages needed by {{ __build.name }}
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    rolespec_validate: false
  vars:
    packages_names: "{{ __build.packages }}"
  when: __build.packages | length > 0

- name: Start from an empty work directory for {{ __build.name }}
  ansible.builtin.file:
    path: "{{ __build.work }}"
    state: "{{ item }}"
    mode: "0755"
  loop: [absent, directory]

- name: Fetch the source of {{ __build.name }}
  ansible.builtin.include_tasks: fetch.yml
  when: __build.needs_package

- name: Install the conda packages of {{ __build.name }}
  ansible.builtin.include_role:
    name: quiclab.testbed.toolchain
    tasks_from: conda
  vars:
    toolchain_conda_packages: "{{ build_recipe.conda }}"
    toolchain_conda_prefix: "{{ __build.work }}/conda"
  when: "'conda' in build_recipe"

# The files get the present as their time, so that cargo never mistakes them for those of an earlier build.
- name: Add the user's tree and the project's files to {{ __build.name }}
  quiclab.testbed.unpack:
    src: "{{ item.src }}"
    dest: "{{ __build.work }}/{{ item.directory }}"
    touch: true
  loop: "{{ __build.inputs }}"
  loop_control:
    label: "{{ item.directory }}"

- name: Patch {{ __build.name }}
  quiclab.testbed.commands:
    what: "Patching {{ __build.listed }}"
    commands: "{{ __build.patching }}"
    chdir: "{{ __build.work }}"
    log: "{{ __build.log }}"
    may_fail: "{{ __build.moved }}"
  environment: "{{ __build_environment }}"
  register: __build_patched

- name: Apply the optional patches of {{ __build.name }}
  quiclab.testbed.optional_patches:
    build: "{{ __build.listed }}"
    work: "{{ __build.work }}"
    patches: "{{ __build.optional_patches }}"
    needs: "{{ __build.needed_prefixes }}"
  register: __build_optional
  when: __build.compared and not __build_patched.broken
