---
- name: Work out the key of {{ build_recipe.name }}
  quiclab.testbed.build_key:
    recipe: "{{ build_recipe }}"
    flavor: "{{ build_flavor }}"
    platform: "{{ base_host }}"
    earlier: "{{ build_installed | default({}) }}"
    variant: "{{ build_variant }}"
    sources: "{{ build_sources }}"
  register: __build

# Several stacks ask for the same library.
- name: Provide {{ build_recipe.name }}
  ansible.builtin.include_tasks: provide.yml
  when: build_installed[__build.listed].key | default(none) != __build.key
