"""Where the CPU time of a run went."""
