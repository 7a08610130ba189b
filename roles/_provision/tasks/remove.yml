---
- name: Undo all tuning
  ansible.builtin.import_role:
    name: quiclab.testbed.tuning
    tasks_from: restore

- name: Look for results that were never fetched
  ansible.builtin.find:
    paths: /var/lib/quiclab/runs
    file_type: directory
  register: __provision_runs

- name: Remove the test link's address
  quiclab.testbed.address:
    interface: "{{ quiclab_interface }}"
    address: "{{ quiclab_address }}"
    state: absent
  when: not __provision_is_middle

- name: Remove a middle host's bridge
  quiclab.testbed.bridge:
    client_interface: "{{ quiclab_client_interface }}"
    server_interface: "{{ quiclab_server_interface }}"
    state: absent
  when: __provision_is_middle

- name: Remove the browsers
  ansible.builtin.include_role:
    name: "quiclab.testbed.{{ __provision_browser }}"
    tasks_from: remove
  loop: [chromium, firefox]
  loop_control:
    loop_var: __provision_browser

# They are removed by name, because a checkout or other files of the user's may be in /opt/quiclab too.
- name: Remove the builds, the compilers and the certificates
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /opt/quiclab/apt
    - /opt/quiclab/browsers
    - /opt/quiclab/builds
    - /opt/quiclab/cache
    - /opt/quiclab/certs
    - /opt/quiclab/toolchain
    - /opt/quiclab/tuning
    - /opt/quiclab/work

- name: Remove quiclab's directories if they are empty
  ansible.builtin.command:
    argv: [find, "{{ item }}", -maxdepth, "0", -type, d, -empty, -print, -delete]
    removes: "{{ item }}"
  loop: [/opt/quiclab, /var/lib/quiclab/runs, /var/lib/quiclab]
  register: __provision_removed
  changed_when: __provision_removed.stdout == item

- name: Show what was kept
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} keeps /var/lib/quiclab/runs, which has trials that -e resume=DIR would fetch."
  when: __provision_runs.matched > 0
