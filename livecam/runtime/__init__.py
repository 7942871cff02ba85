"""Compiling kernels, threads, worker processes, progress, and what differs between systems."""
