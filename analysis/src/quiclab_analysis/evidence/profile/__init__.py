"""Works out where the CPU time of a run went."""
