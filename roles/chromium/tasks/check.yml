---
- name: Read the host's release
  quiclab.testbed.host_info:
  register: __chromium_described

- name: Require a release that has a usable Chromium
  ansible.builtin.fail:
    msg: |-
      impl: chromium needs Debian 12 or later on the client's host, and {{ inventory_hostname }} runs
      {{- ' ' ~ __chromium_described.host.os }}. The Chromium of Debian 11 predates ML-KEM. Nothing was compiled.
      For an embedded lab with Debian 13, add: -e lab_suite=trixie -e lab_dir=/var/lib/quiclab-lab-browsers
      On your own hosts, upgrade the client. To stay on this release, give -e impl=firefox instead.
  when: __chromium_described.host.os is not match('debian (?!(9|10|11)$)')
