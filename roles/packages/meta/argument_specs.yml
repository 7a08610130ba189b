---
argument_specs:
  main:
    short_description: Install the Debian packages that are missing
    options: &options
      packages_names:
        description: The packages.
        type: list
        elements: str
        required: true
  install:
    short_description: Install packages on a host that may lack Python
    options: *options
