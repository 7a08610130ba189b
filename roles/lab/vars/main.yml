---
__lab_hosts: "{{ lab_pairs | quiclab.testbed.lab_hosts(lab_middle) }}"

__lab_controller_packages:
  [mmdebstrap, debian-archive-keyring, iproute2, slirp4netns, socat, openssh-client, tshark]
__lab_image_packages: [ca-certificates, iproute2, mount, openssh-server, python3, python3-apt, tini]

__lab_image: "{{ lab_image_dir }}/{{ lab_suite }}-{{ ([lab_mirrors, __lab_image_packages] | to_json | hash)[:8] }}"
# The sockets are not in lab_dir, because the path of a socket has at most 107 bytes.
__lab_run_dir: "/run/quiclab-lab/{{ (lab_dir | hash)[:8] }}"
__lab_last_socket: "{{ __lab_run_dir }}/{{ __lab_hosts[-1].name }}.socket"
__lab_has_middle: "{{ (__lab_run_dir ~ '/lab-middle.socket') is exists }}"
__lab_is_wired_as_asked: "{{ __lab_has_middle == ('middle' in __lab_hosts | map(attribute='group')) }}"
# lab-init marks the directory as a lab's, so it is the first to be written and the last to be removed.
__lab_scripts: [lab-init, host-init, quiclab_bytecode.py]
__lab_disks: "{{ none | quiclab.testbed.lab_hosts(true) | map(attribute='name') | list }}"
__lab_files: "{{ __lab_scripts + ['log', 'pid'] + __lab_disks }}"
# This file is with the first host's disk, so that it goes when the disks go.
__lab_suite_file: "{{ lab_dir }}/{{ __lab_hosts[0].name }}/suite"
__lab_daemon: [--pidfile, "{{ lab_dir }}/pid", --exec, /usr/bin/unshare]
__lab_become: "{{ ansible_facts['effective_user_id'] != 0 }}"
__lab_way_out: Measure on real hosts instead; copy inventory/example.yml, and name the copy with -i.
