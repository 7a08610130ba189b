---
- name: Announce the toolchain
  quiclab.testbed.say:
    text: "Installing the compilers on {{ inventory_hostname }} (about a minute, once)."

- name: Install Debian's compilers
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: "{{ __toolchain_packages }}"

- name: Create the toolchain's Python environment
  ansible.builtin.command:
    argv: [python3, -m, venv, --clear, "{{ __toolchain_dir }}/python"]
  changed_when: true

- name: Write the pinned wheels
  ansible.builtin.template:
    src: requirements.txt.j2
    dest: "{{ __toolchain_dir }}/requirements.txt"
    mode: "0644"

# The pip module would need `packaging` in the host's own Python.
- name: Install cmake and the conda client
  ansible.builtin.command:
    argv:
      - "{{ __toolchain_dir }}/python/bin/pip"
      - install
      - --no-cache-dir
      - --require-hashes
      - "--only-binary=:all:"
      - --requirement={{ __toolchain_dir }}/requirements.txt
  environment: "{{ toolchain_variables }}"
  changed_when: true

- name: Install Rust
  ansible.builtin.import_tasks: conda.yml
  vars:
    toolchain_conda_packages: "{{ __toolchain_pins.conda }}"
    toolchain_conda_prefix: "{{ __toolchain_dir }}/rust"

- name: Mark the toolchain as installed
  ansible.builtin.copy:
    content: ""
    dest: "{{ __toolchain_dir }}/.installed"
    mode: "0644"
