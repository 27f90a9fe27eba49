"""What knows nothing of vision: arrays, files, settings, errors, and Numba's kernels and vectors."""
