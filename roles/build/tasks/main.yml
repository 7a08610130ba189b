---
- name: Work out the key of {{ build_recipe.name }}
  quiclab.testbed.build_key:
    recipe: "{{ build_recipe }}"
    flavor: "{{ build_flavor }}"
    platform: "{{ base_host | default(omit) }}"
    prefixes: "{{ base_prefixes | default(omit) }}"
    earlier: "{{ build_installed | default({}) }}"
    variant: "{{ build_variant }}"
    sources: "{{ build_sources }}"
    compared: "{{ build_compared }}"
    traits: "{{ build_traits }}"
    cache: "{{ build_cache_dir }}"
  register: __build

- name: Provide {{ build_recipe.name }}
  ansible.builtin.include_tasks: provide.yml
  when:
    # Several stacks may need the same library, which is provided only once.
    - build_installed[__build.listed].key | default(none) != __build.key
    - __build_status.lacking or __build_wants_checks

- name: Record the prefix of {{ build_recipe.name }}
  ansible.builtin.set_fact:
    build_installed: "{{ build_installed | default({}) | combine({__build.listed: __build_entry}) }}"
    build_result: "{{ __build_entry }}"
  vars:
    __build_entry:
      key: "{{ __build.key }}"
      prefix: "{{ __build.prefix }}"
      moved: "{{ __build.moved }}"
      compared: "{{ __build.compared }}"
      broken: "{{ __build_fault }}"
