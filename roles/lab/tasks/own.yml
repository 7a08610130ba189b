---
# A lab writes and removes names such as `log` and `pid`, which a mistaken lab_dir may have of its own.
- name: Look for the lab's directory
  ansible.builtin.stat:
    path: "{{ lab_dir }}"
  register: __lab_dir

- name: Look for the names that a lab uses
  ansible.builtin.find:
    paths: "{{ [lab_dir] if __lab_dir.stat.exists else [] }}"
    patterns: "{{ __lab_files }}"
    file_type: any
  register: __lab_found

- name: Look for the script that marks a lab's directory
  ansible.builtin.find:
    paths: ["{{ lab_dir }}"]
    patterns: lab-init
    contains: "# Usage: lab-init IMAGE RUN_DIR"
  register: __lab_mark
  when: __lab_found.matched > 0

- name: Refuse a directory that is not a lab's
  ansible.builtin.fail:
    msg: >-
      lab_dir: {{ lab_dir }} is not a lab's directory, and a lab would replace or remove
      {{ __lab_found.files | map(attribute='path') | sort | join(', ') }}.
      Name another directory, or move those files away.
  when: __lab_found.matched > 0 and __lab_mark.matched == 0
