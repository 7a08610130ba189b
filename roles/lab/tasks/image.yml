---
- name: Look for the image
  ansible.builtin.stat:
    path: "{{ __lab_image }}"
  register: __lab_image_found

- name: Make the image
  when: not __lab_image_found.stat.exists
  block:
    - name: Announce the image
      quiclab.testbed.say:
        text: "Building a Debian {{ lab_suite }} image for the lab (about a minute, once)."

    - name: Bootstrap Debian
      ansible.builtin.command:
        argv: "{{ __lab_make_image + [__lab_image, __lab_image_packages | join(','), lab_suite] + lab_mirrors }}"
        expand_argument_vars: false
      changed_when: true
      vars:
        __lab_make_image: [bash, "{{ role_path }}/files/make-image"]
  rescue:
    - name: Explain the missing image
      ansible.builtin.fail:
        msg: >-
          The Debian {{ lab_suite }} image could not be built (the cause is above). Mirrors drop a release some
          time after its support ends: set lab_mirrors in group_vars/all.yml to ones that still carry
          {{ lab_suite }}, such as Debian's archive.
