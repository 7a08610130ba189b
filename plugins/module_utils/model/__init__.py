"""The vocabulary that the planner, the runner and the analysis share. See docs/architecture.md.

Hosts import it, so it needs only Python 3.9's standard library. `codec` evaluates the records' annotations there, which
is why they say `Optional`.
"""
