---
- name: See whether the run got as far as writing on the host
  ansible.builtin.stat:
    path: "{{ __artifacts_on_host }}"
  register: __artifacts_found

- name: Fetch what it wrote
  ansible.builtin.import_tasks: main.yml
  when: __artifacts_found is reachable and __artifacts_found.stat.exists
