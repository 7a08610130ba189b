---
quic_go_recipe:
  name: quic_go
  version: 0.67.0
  files: [quic_go]
  conda:
    - {name: go, version: 1.26.3, sha256: 79ca91d63d14f0eb151a6e3e199b880e277e8485083f7001321b6c3178f877da}
  steps:
    - "{{ __quic_go_command + ['build', '-o', '$PREFIX/bin/quic_go'] }}"
  checks:
    - [sh, -c, "! conda/bin/gofmt -d quic_go | grep ."]
    - "{{ __quic_go_command + ['vet'] }}"
