---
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
  ansible.builtin.command:
    argv: "{{ __certs_command + (__certs_bits if item.key_bits else []) + (__certs_library if item.release else []) }}"
    creates: "{{ __certs_dir }}/{{ item.name }}/info.json"
  vars:
    __certs_command:
      - "{{ build_installed.certgen.prefix }}/bin/certgen"
      - --signature-id
      - "{{ item.signature_id | string }}"
      - --server-name
      - "{{ item.server_name }}"
      - --chain
      - "{{ item.chain | default(1) | string }}"
      - --out
      - "{{ __certs_dir }}/{{ item.name }}"
    __certs_bits: [--key-bits, "{{ item.key_bits | string }}"]
    __certs_library: [--library, "{{ build_installed['liboqs-' ~ item.release].prefix }}/lib/libquiclab_oqs.so"]
  loop: "{{ __certs_missing }}"
  loop_control:
    label: "{{ item.name }}"
  when: inventory_hostname == __certs_maker

- name: Copy them to the other hosts
  ansible.builtin.include_tasks: share.yml
  when:
    - inventory_hostname != __certs_maker and not ansible_check_mode
    - __certs_missing | length > 0 or __certs_here != __certs_there

- name: Publish the certificates' directories
  ansible.builtin.set_fact:
    certs_directories: "{{ dict(__certs_names | zip([__certs_dir] | product(__certs_names) | map('path_join'))) }}"
  vars:
    __certs_names: "{{ certs_wanted | map(attribute='name') }}"
