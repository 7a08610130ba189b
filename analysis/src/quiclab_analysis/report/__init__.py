"""Whether a run is acceptable, and its tables, figures and page."""
