---
- name: Pin the source distribution {{ build_recipe.source.pypi }}
  ansible.builtin.copy:
    content: >
      {{ build_recipe.source.pypi }}=={{ build_recipe.source.version }} --hash=sha256:{{ build_recipe.source.sha256 }}
    dest: "{{ __build.work }}/source.txt"
    mode: "0644"

# Only the package's files are needed, so it need not support the host's Python.
- name: Download the source distribution {{ build_recipe.source.pypi }}
  quiclab.testbed.commands:
    what: "Downloading {{ build_recipe.source.pypi }}"
    commands:
      - [pip, download, --no-cache-dir, --no-deps, --python-version=3.13, --require-hashes, --requirement=source.txt,
         "--no-binary={{ build_recipe.source.pypi }}", --dest=download]
    chdir: "{{ __build.work }}"
  environment: "{{ __build_environment }}"

- name: Find the download
  ansible.builtin.find:
    paths: "{{ __build.work }}/download"
    get_checksum: true
    checksum_algorithm: sha256
  register: __build_download
