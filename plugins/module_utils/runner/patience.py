"""How long the runner waits for its own work, beyond the limits that the plan gives an endpoint."""

SLACK_SECONDS = 10
"""This covers starting an endpoint, stopping it, and the messages."""
FOLDING_SECONDS = 120
"""A host turns a recording into stacks within this time."""
HOOK_SECONDS = 20
HOOKS_SECONDS = 2 * HOOK_SECONDS
"""Both the stack and the site can have a hook before a trial, and again after it."""
SLOW_EXIT_SECONDS = 10
"""An endpoint under valgrind takes this long to write its counts. Any other gets one second for its report."""
