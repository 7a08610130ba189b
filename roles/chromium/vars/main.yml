---
__chromium_prefix: /opt/quiclab/browsers/chromium
# This file lists the packages that the host did not have before. Only those are removed again.
__chromium_added: "{{ __chromium_prefix }}/added-packages"
__chromium_packages: [chromium, chromium-common, chromium-driver]
# /usr/bin/chromium is a script, which adds the flags of the host's /etc/chromium.d.
__chromium_programs: {browser: /usr/lib/chromium/chromium, driver: /usr/bin/chromedriver}
# This is the first version that offers X25519MLKEM768.
__chromium_least_version: "131"
