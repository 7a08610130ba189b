"""The statistics of each cell, and the one comparison of two cells."""
