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

    - name: Create the image directory
      ansible.builtin.file:
        path: "{{ lab_image_dir }}"
        state: directory
        mode: "0700"

    - name: Remove an unfinished image
      ansible.builtin.file:
        path: "{{ __lab_image }}.partial"
        state: absent

    # In a mount namespace, so that an interrupted mmdebstrap leaves no /dev or /proc mounted in the image.
    - name: Bootstrap Debian
      ansible.builtin.command:
        argv: "{{ ['unshare', '--mount', 'mmdebstrap', '--variant=apt'] + __lab_arguments + lab_mirrors }}"
        expand_argument_vars: false
      changed_when: true
      vars:
        __lab_arguments:
          - "--include={{ __lab_image_packages | join(',') }}"
          # Once a release's support has ended, its security suite lists packages that are gone.
          - --setup-hook=sed -E -i '/ [a-z]+-(security|updates) /d' "$1/etc/apt/sources.list"
          - "{{ lab_suite }}"
          - "{{ __lab_image }}.partial"

    - name: Mark the image as finished
      ansible.builtin.command:
        argv: [mv, --no-target-directory, "{{ __lab_image }}.partial", "{{ __lab_image }}"]
        creates: "{{ __lab_image }}"
  rescue:
    - name: Explain the missing image
      ansible.builtin.fail:
        msg: >-
          The Debian {{ lab_suite }} image could not be built (the cause is above). Mirrors drop a release some
          time after its support ends: set lab_mirrors in group_vars/all.yml to ones that still carry
          {{ lab_suite }}, such as Debian's archive.
