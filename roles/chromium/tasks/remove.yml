---
# dpkg refuses if another package needs one of these, where apt would remove that package too.
- name: Remove the packages of Chromium that quiclab installed
  ansible.builtin.command:
    argv: [xargs, --no-run-if-empty, "--arg-file={{ __chromium_added }}", dpkg, --purge]
    removes: "{{ __chromium_added }}"

- name: Remove Chromium's directory
  ansible.builtin.file:
    path: "{{ __chromium_prefix }}"
    state: absent
