"""This package is the `combine` command, which reports on several runs as one study."""
