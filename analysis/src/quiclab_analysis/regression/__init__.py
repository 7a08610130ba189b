"""Whether something has become worse: between two builds, two runs, or over time."""
