---
- name: Read the host's release
  quiclab.testbed.host_info:
  register: __firefox_described

- name: Install the libraries that Firefox needs
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: "{{ __firefox_libraries }}"

- name: Look for the pinned Firefox and its driver
  ansible.builtin.stat:
    path: "{{ __firefox_prefix }}/{{ item }}"
    follow: true
    get_checksum: false
  loop: ["{{ __firefox_mark }}", browser, driver]
  register: __firefox_found

- name: Install Firefox
  ansible.builtin.include_tasks: install.yml
  when: __firefox_found.results | map(attribute='stat.exists') is not all

- name: Record the versions of Firefox and its driver
  quiclab.testbed.browser_record:
    prefix: "{{ __firefox_prefix }}"
    source:
      conda: "{{ firefox_conda_packages | items2dict(key_name='name', value_name='sha256') }}"
  when: not ansible_check_mode
