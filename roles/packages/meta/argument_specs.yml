---
argument_specs:
  main:
    short_description: Install the Debian packages that are missing
    options:
      packages_names:
        description: The packages.
        type: list
        elements: str
        required: true
