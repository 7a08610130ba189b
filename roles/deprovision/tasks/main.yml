---
- name: Undo all tuning
  ansible.builtin.import_role:
    name: quiclab.testbed.tuning
    tasks_from: restore

- name: Look for results that were never fetched
  ansible.builtin.find:
    paths: /var/lib/quiclab/runs
    file_type: directory
  register: __deprovision_runs

- name: Take back the test link's address
  quiclab.testbed.address:
    interface: "{{ quiclab_interface }}"
    address: "{{ quiclab_address }}"
    state: absent

- name: Remove the builds, the compilers and the certificates
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ ['/opt/quiclab'] + ([] if __deprovision_runs.matched else ['/var/lib/quiclab']) }}"

- name: Say what was kept
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} keeps /var/lib/quiclab/runs, which has trials that -e resume=DIR would fetch."
  when: __deprovision_runs.matched > 0
