---
namespace: quiclab
name: testbed
version: 0.2.0
description: Turn Debian hosts into a QUIC and TLS testbed, and measure what cryptography costs
readme: README.md
authors:
  - The quiclab developers
license:
  - Apache-2.0
dependencies:
  ansible.posix: ">=2.0.0"
tags: [networking, security, linux, quic, tls, benchmark]
# A collection build does not read .gitignore.
build_ignore:
  - .*
  - "*/.*"
  - "*.tar.gz"
  - "*.egg-info"
  - "*/__pycache__"
  - "*/target"
  - analysis/tests
  - ansible.cfg
  - benchmarks
  - group_vars
  - inventory/group_vars
  - results
  - target
  - run_*.yml
  - scripts
  - tests
