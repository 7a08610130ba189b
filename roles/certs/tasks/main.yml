---
- name: Build certgen and its libraries, if the host lacks them
  ansible.builtin.include_role:
    name: "quiclab.testbed.{{ __certs_build.role }}"
    rolespec_validate: false
  vars:
    build_flavor: generic
    build_variant: default
    build_sources: {}
    build_compared: []
    liboqs_release: "{{ __certs_build.release }}"
  loop: "{{ certs_wanted | quiclab.testbed.certificate_builds(build_installed | default({})) }}"
  loop_control:
    loop_var: __certs_build

- name: Create the certificates' directory
  ansible.builtin.file:
    path: "{{ __certs_dir }}"
    state: directory
    mode: "0700"

- name: List the certificates
  ansible.builtin.find:
    paths: "{{ __certs_dir }}"
    recurse: true
    get_checksum: true
  register: __certs_found

- name: Make the missing certificates
  quiclab.testbed.commands:
    what: Making the certificate {{ item }}
    commands: "{{ __certs_job.commands }}"
    stdin: "{{ __certs_job.stdin }}"
    chdir: "{{ __certs_dir }}"
  vars:
    __certs_job: "{{ __certs_missing | selectattr('name', 'eq', item) | first }}"
  loop: "{{ __certs_missing | map(attribute='name') }}"
  when: inventory_hostname == __certs_maker

- name: Copy the certificates to the other hosts
  ansible.builtin.include_tasks: share.yml
  when:
    - inventory_hostname != __certs_maker and not ansible_check_mode
    - __certs_missing | length > 0 or __certs_here != __certs_there

- name: Record the certificates' directories
  ansible.builtin.set_fact:
    certs_directories: "{{ __certs_jobs | items2dict('name', 'directory') }}"
