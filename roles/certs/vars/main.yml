---
# By the key of the program that makes them, so that a change to it or to BoringSSL makes them anew.
__certs_dir: "/opt/quiclab/certs/{{ build_installed.certgen.key }}"
__certs_maker: "{{ ansible_play_batch | last }}"
__certs_here: "{{ __certs_found.files | items2dict('path', 'checksum') }}"
__certs_there: "{{ hostvars[__certs_maker].__certs_found.files | items2dict('path', 'checksum') }}"
# certgen writes info.json last.
__certs_made: "{{ __certs_there | select('search', '/info.json$') | map('dirname') | map('basename') }}"
__certs_missing: "{{ certs_wanted | rejectattr('name', 'in', __certs_made) }}"
