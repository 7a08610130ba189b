---
argument_specs:
  main:
    short_description: Show what a host can and cannot measure, each with its remedy
    options:
      quiclab_interface:
        description: The interface of the test link.
        type: str
        required: true
      readiness_peer:
        description: The other host's address on the test link.
        type: str
        required: true
