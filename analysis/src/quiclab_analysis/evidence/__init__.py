"""Turns the raw files of a run into one classified row for each trial."""
