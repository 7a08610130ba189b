"""This package decides whether a run is acceptable, and writes the run's tables, figures and page."""
