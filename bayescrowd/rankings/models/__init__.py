"""One module for each pairwise model."""
