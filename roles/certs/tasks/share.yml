---
# A client needs a throwaway key too, because it warms up against itself. A user's own key is never in this directory.
- name: Pack the certificates
  ansible.builtin.shell:
    cmd: set -o pipefail; tar --create --gzip . | base64 --wrap=0
    chdir: "{{ __certs_dir }}"
    executable: /bin/bash
  delegate_to: "{{ __certs_maker }}"
  register: __certs_packed
  changed_when: false
  no_log: true

- name: Remove this host's own certificates
  ansible.builtin.file:
    path: "{{ __certs_dir }}"
    state: "{{ item }}"
    mode: "0700"
  loop: [absent, directory]

- name: Unpack the certificates
  ansible.builtin.shell:
    cmd: set -o pipefail; base64 --decode | tar --extract --gzip
    stdin: "{{ __certs_packed.stdout }}"
    chdir: "{{ __certs_dir }}"
    executable: /bin/bash
  changed_when: true
  no_log: true
