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
  when: __packages_missing | length > 0
  vars:
    __packages_installed: "{{ __packages_listed.stdout | regex_findall('(?m)^installed (.+)$') }}"
    __packages_missing: "{{ packages_names | difference(__packages_installed) }}"
  block:
    - name: Ask apt for the packages
      ansible.builtin.apt:
        name: "{{ __packages_missing }}"
        install_recommends: false
        update_cache: true
        update_cache_retries: 2
        lock_timeout: 300
      environment: "{{ bootstrap_environment | default({}) }}"
      register: __packages_asked
  rescue:
    # With any_errors_fatal, every host comes here.
    - name: Explain that apt failed
      ansible.builtin.fail:
        msg: "{{ __packages_advice if __packages_asked is failed else 'Stopped, because another host failed.' }}"
      vars:
        __packages_advice: >-
          apt could not install {{ __packages_missing | join(', ') }} (the cause is above). If the host's sources no
          longer carry its release, name ones that do in bootstrap_mirrors. A proxy goes in toolchain_environment.
