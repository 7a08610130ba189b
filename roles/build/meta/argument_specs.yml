---
argument_specs:
  main:
    short_description: Fetch, verify, patch, compile and cache one component, and install it on every host
    description:
      - Runs on any x86-64 Debian host with Python. It needs no test link.
      - Sets the fact C(build_result) to the build's C(key) and C(prefix), and adds that to C(build_installed) by name.
    examples: |
      - name: Build a C program
        hosts: builders
        become: true
        gather_facts: false
        roles:
          - role: quiclab.testbed.build
            build_recipe:
              name: hello
              toolchain: debian
              generated: {hello.c: "int main(void) { return 0; }"}
              steps:
                - [mkdir, --parents, $PREFIX/bin]
                - [cc, -o, $PREFIX/bin/hello, hello.c]
    options:
      build_cache_dir:
        description: Where finished builds are kept on the controller.
        type: path
      build_debian_mirrors:
        description: The URL of a mirror for each Debian release whose source packages the host's own mirror lacks.
        type: dict
      build_flavor:
        description: Whether to compile for any x86-64 CPU or for the host's own.
        type: str
        choices: [generic, native]
      build_variant:
        description: The name under which the build is listed beside other versions of it.
        type: str
      build_sources:
        description: The source tree of each component that this variant replaces, as the plan has resolved it.
        type: dict
      build_compared:
        description:
          - The components that some variant replaces. They, and the builds on them, get only the patches that
            O(build_traits) need, and are compiled incrementally.
        type: list
        elements: str
      build_traits:
        description: The traits of the plan's cells. If the list is empty, no part of a recipe is left out.
        type: list
        elements: str
      build_checks:
        description: Also run the recipe's linters and unit tests, unless they have passed for this key.
        type: bool
      build_installed:
        description: The fact that earlier builds have set. It must list every build that the recipe C(needs).
        type: dict
      base_host:
        description: The description of the host, if an earlier role has gathered it. Otherwise each build asks.
        type: dict
      base_prefixes:
        description: The directories of the builds that the host has, which are gathered with O(base_host).
        type: list
        elements: str
      bootstrap_archive:
        description: The URL of Debian's archive, where source packages are also looked for.
        type: str
      build_recipe:
        description: What to build. See docs/builds.md.
        type: dict
        required: true
        required_one_of: [[steps, endpoint]]
        options:
          name:
            description: The build's name.
            type: str
            required: true
          version:
            description: The component's version, for people.
            type: str
          note:
            description: What a reader of results must know about the source.
            type: str
          source:
            description: The package that carries the source, which is unpacked as C($WORK/source).
            type: dict
            required_one_of: [[crate, debian, pypi]]
            mutually_exclusive: [[crate, debian, pypi]]
            required_together: [[debian, suite]]
            options:
              crate:
                description: The name of a crate.
                type: str
              debian:
                description: The name of a Debian source package, which comes from the host's mirror.
                type: str
              pypi:
                description: The name of a Python source distribution.
                type: str
              form:
                description: Whether to take the Debian source with its patches, without them, or a binary package.
                type: str
                choices: [dsc, orig, deb]
              suite:
                description: The Debian release that has the package, which need not be the host's.
                type: str
              version:
                description: The package's exact version. With the form C(orig), any Debian revision is taken.
                type: str
                required: true
              sha256:
                description: The SHA-256 of the downloaded file.
                type: str
                required: true
              directory:
                description: The part of the package that is the source. The default is the whole package.
                type: str
              patches:
                description: The package's own patches, by path within it. They are applied first.
                type: list
                elements: str
          component:
            description: The name under which C(sources) can replace the source.
            type: str
          layouts:
            description:
              - How upstream's repositories differ from the package. The first layout whose C(marker) exists is used.
              - C(copy) maps its directories to those of C($WORK/source), C(prepare) has commands to run then,
                C(without_patches) leaves patches out, and C(packages) adds Debian packages.
            type: list
            elements: dict
          relock:
            description: Commands that adapt a replaced source. They run before the steps.
            type: list
            elements: list
          patches:
            description: The project's patches. C(ROLE/NAME) is the file C(files/patches/NAME) of that role.
            type: list
            elements: str
          patches_needed_for:
            description:
              - The traits of the cells that need each patch, such as C(hp) or C(cipher=noop). Every cell needs a
                patch that is not listed. See docs/builds.md.
            type: dict
          parts_needed_for:
            description: The traits that need each part. C($LEFT_OUT) lists the other parts, separated by semicolons.
            type: dict
          files:
            description:
              - Files and directories to put into C($WORK). Each path is looked for under the C(files) directory of the
                collection and of every role.
            type: list
            elements: str
          generated:
            description: Further files, as text by path in C($WORK).
            type: dict
          toolchain:
            description: C(debian) has only Debian's C compiler and make, and no C(source). By default C(pinned).
            type: str
            choices: [pinned, debian]
          packages:
            description: The Debian packages that compiling needs.
            type: list
            elements: str
          conda:
            description: Packages of conda-forge for C($WORK/conda), each with C(name), C(version) and C(sha256).
            type: list
            elements: dict
          needs:
            description: The earlier builds that this one uses. The prefix of each is in C($NAME_PREFIX).
            type: list
            elements: str
          steps:
            description: Commands as lists of arguments, which run in C($WORK) and install into C($PREFIX).
            type: list
            elements: list
          endpoint:
            description:
              - A Rust endpoint to compile after the steps. C(role) names the role that has the crate, C(environment)
                has variables for cargo, and C(tests) names the crates whose unit tests run with this build's checks.
            type: dict
          checks:
            description: Commands that lint and test the project's own sources.
            type: list
            elements: list
