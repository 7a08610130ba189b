---
# Asking dpkg first is quicker than the apt module, and needs no mirror when nothing is missing.
- name: List the installed packages
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status} ${Package}\\n"]
    expand_argument_vars: false
  register: __packages_listed
  changed_when: false
  check_mode: false

- name: Install the missing packages
  ansible.builtin.include_tasks: install.yml
  when: __packages_missing | length > 0
