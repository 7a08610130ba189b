---
- name: Download the source of {{ __build.name }}
  ansible.builtin.include_tasks: "{{ ['crate', 'debian', 'pypi'] | intersect(build_recipe.source) | first }}.yml"

- name: Refuse a download with another checksum
  when: __build_package.checksum != build_recipe.source.sha256
  block:
    - name: Remove the download
      ansible.builtin.file:
        path: "{{ __build_package.path }}"
        state: absent

    - name: Explain the refusal
      ansible.builtin.fail:
        msg: >-
          {{ __build_package.path | basename }} has the SHA-256 {{ __build_package.checksum }}, and the recipe pins
          {{ build_recipe.source.sha256 }}. The download was removed: run again, and check the mirror if this repeats.

# The unarchive module would take several seconds, because it inspects each file of a large source.
- name: Unpack the source of {{ __build.name }}
  quiclab.testbed.commands:
    what: "Unpacking {{ __build_package.path | basename }}"
    commands: "{{ build_recipe.source | quiclab.testbed.unpack_commands(__build_package.path) }}"
    chdir: "{{ __build.work }}"
