---
__firefox_prefix: /opt/quiclab/browsers/firefox
# bin/firefox is a script, which finds Firefox only if it is not called through a link.
__firefox_programs: {browser: bin/FirefoxApp/firefox, driver: bin/geckodriver}
# This file is written last, and other pins give it another name.
__firefox_mark: ".installed-{{ (firefox_conda_packages | to_json | hash)[:12] }}"

# Firefox links to these libraries even when it is headless. Debian 13 has renamed two of them.
__firefox_suffix: "{{ '' if __firefox_described.host.os in ['debian 11', 'debian 12'] else 't64' }}"
__firefox_libraries: ["libgtk-3-0{{ __firefox_suffix }}", "libasound2{{ __firefox_suffix }}", libx11-xcb1, libxcb-shm0]
