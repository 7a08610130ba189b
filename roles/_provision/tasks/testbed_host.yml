---
- name: Install Python
  ansible.builtin.import_role:
    name: quiclab.testbed.bootstrap
  tags: [always]

- name: Hold the host
  ansible.builtin.import_tasks: hold.yml

- name: Check that the client's release has a usable Chromium
  ansible.builtin.include_role:
    name: quiclab.testbed.chromium
    tasks_from: check
    apply: {tags: [always]}
  when: "'chromium' in __provision_browsers.values()"
  tags: [always]

- name: Install the measuring tools, and address the test link
  ansible.builtin.import_role:
    name: quiclab.testbed.base

- name: Install perf for profiles, and valgrind for counting instructions
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    apply: {tags: [packages]}
  vars:
    __provision_for_profiles: "{{ perf_packages if plan_step.perf else [] }}"
    __provision_for_counts: "{{ ['valgrind', 'binutils'] if plan_step.instructions else [] }}"
    packages_names: "{{ __provision_for_profiles + __provision_for_counts }}"
  when: (plan_step.perf or plan_step.instructions) and not __provision_is_middle
  tags: [packages]

- name: Install the tools that confine a browser
  ansible.builtin.include_role:
    name: quiclab.testbed.packages
    apply: {tags: [packages]}
  vars:
    packages_names: [mount, nftables, util-linux]
  when: __provision_browsers | length > 0
  tags: [packages]

- name: Install the browsers
  ansible.builtin.include_role:
    name: "quiclab.testbed.{{ __provision_browser }}"
    apply: {tags: [packages]}
  loop: "{{ __provision_browsers.values() | unique }}"
  loop_control:
    loop_var: __provision_browser
  tags: [packages]
