---
argument_specs:
  main:
    short_description: Give a bare Debian host what Ansible needs
    description:
      - The role installs Python and iproute2 if they are missing. C(bootstrap_has_python) says whether they were there.
      - It sets the fact C(bootstrap_environment), which other roles run apt with.
    examples: |
      - name: Install Python
        hosts: builders
        become: true
        gather_facts: false
        roles: [quiclab.testbed.bootstrap]
    options:
      bootstrap_mirrors:
        description: Lines of sources.list that quiclab installs from in place of the host's own.
        type: list
        elements: str
      bootstrap_archive:
        description:
          - The URL of Debian's archive, under which C(debian) and C(debian-security) lie. Packages come from there when
            the host's sources no longer deliver. The default is C(debian-archive) on the host's own mirror.
        type: str
      toolchain_environment:
        description: Environment variables for downloads, such as C(http_proxy). By default none.
        type: dict
