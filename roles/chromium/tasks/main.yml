---
- name: Check the release
  ansible.builtin.import_tasks: check.yml

- name: Look for Chromium's packages
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status} ${Package}\\n"]
    expand_argument_vars: false
  register: __chromium_listed
  changed_when: false
  check_mode: false

# A browser runs as a user of its own, and root's umask may have closed /opt/quiclab to other users.
- name: Create Chromium's directory, and let every user reach it
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: go+x
  loop: [/opt/quiclab, /opt/quiclab/browsers, "{{ __chromium_prefix }}"]

- name: Note which packages the host did not have
  ansible.builtin.lineinfile:
    path: "{{ __chromium_added }}"
    line: "{{ item }}"
    create: true
    mode: "0644"
  loop: "{{ __chromium_packages }}"
  when: ('installed ' ~ item) not in __chromium_listed.stdout_lines

- name: Install Chromium and its driver
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
  vars:
    packages_names: "{{ __chromium_packages }}"
    packages_from_security_suite: true

- name: Describe Chromium
  when: not ansible_check_mode
  block:
    - name: Link to the browser and its driver
      ansible.builtin.file:
        path: "{{ __chromium_prefix }}/{{ item.key }}"
        src: "{{ item.value }}"
        state: link
        follow: false
      loop: "{{ __chromium_programs | dict2items }}"
      loop_control:
        label: "{{ item.key }}"

    - name: Record the versions of Chromium and its driver
      quiclab.testbed.browser_record:
        prefix: "{{ __chromium_prefix }}"
        source: {debian: chromium}
      register: __chromium_recorded

    - name: Require a Chromium that has ML-KEM
      ansible.builtin.fail:
        msg: >-
          impl: {{ inventory_hostname }} has Chromium {{ __chromium_recorded.record.version }}, which predates ML-KEM.
          Upgrade it there with: apt-get update && apt-get install chromium chromium-driver
      when: __chromium_recorded.record.version is version(__chromium_least_version, '<')
