---
# A host's disk has only its changes to the image, so on another release's image it would be a mixture of the two.
- name: Read the release that the lab's disks were made with
  ansible.builtin.command:
    argv: [cat, "{{ __lab_suite_file }}"]
    removes: "{{ __lab_suite_file }}"
  register: __lab_made_with
  changed_when: false
  check_mode: false

- name: Refuse to start the disks with another release
  ansible.builtin.fail:
    msg: >-
      lab_suite: the lab in {{ lab_dir }} has Debian {{ __lab_made_with.stdout }}, and not {{ lab_suite }}. Give
      -e lab_suite={{ __lab_made_with.stdout }} or another lab_dir, or remove the lab with playbooks/lab_down.yml.
  when: __lab_made_with.start is not none and __lab_made_with.stdout != lab_suite
