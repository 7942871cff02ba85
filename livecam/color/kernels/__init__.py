"""The numba loops that do the work: k-means on a batch, and applying a palette."""
