---
# By the key of the program that makes them, so that a change to it or to BoringSSL makes them anew.
__certs_dir: "/opt/quiclab/certs/{{ build_installed.certgen.key }}"
__certs_maker: "{{ ansible_play_batch | last }}"
__certs_here: "{{ __certs_found.files | items2dict('path', 'checksum') }}"
__certs_there: "{{ hostvars[__certs_maker].__certs_found.files | items2dict('path', 'checksum') }}"
__certs_jobs: "{{ certs_wanted | quiclab.testbed.certificate_jobs(build_installed, __certs_dir, __certs_there) }}"
__certs_missing: "{{ __certs_jobs | selectattr('missing') }}"
