"""This package judges whether something has become worse between two builds, between two runs, or over time."""
