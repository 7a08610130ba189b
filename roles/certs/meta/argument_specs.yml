---
argument_specs:
  main:
    short_description: Make a throwaway CA and leaf for each signature algorithm, and give every host the same
    description:
      - Needs the C(certgen) role and the liboqs releases. Sets the fact C(certs_directories), by name.
    options:
      certs_wanted:
        description: Each one's C(name), C(server_name), C(signature_id), C(key_bits), C(chain) and liboqs C(release).
        type: list
        elements: dict
        required: true
