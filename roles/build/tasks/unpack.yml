---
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

# Not the unarchive module, which takes several seconds to inspect each of a large source's files.
- name: Unpack the source of {{ __build.name }}
  quiclab.testbed.commands:
    what: "Unpacking {{ __build_package.path | basename }}"
    commands: "{{ build_recipe.source | quiclab.testbed.unpack_commands(__build_package.path) }}"
    chdir: "{{ __build.work }}"
