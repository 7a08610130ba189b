---
__toolchain_pins: "{{ lookup('quiclab.testbed.data', 'toolchain') }}"
__toolchain_packages: [build-essential, ca-certificates, ninja-build, patch, pkg-config, python3-venv]
__toolchain_dir: "/opt/quiclab/toolchain/{{ (__toolchain_pins | to_json | hash)[:12] }}"

# pip and rattler bring their own CA certificates, but only those of the host cover a company's mirror.
__toolchain_defaults:
  PATH: "{{ __toolchain_dir }}/rust/bin:{{ __toolchain_dir }}/python/bin:/usr/sbin:/usr/bin:/sbin:/bin"
  CARGO_HOME: /opt/quiclab/cache/cargo
  PIP_CERT: /etc/ssl/certs/ca-certificates.crt
  SSL_CERT_FILE: /etc/ssl/certs/ca-certificates.crt
