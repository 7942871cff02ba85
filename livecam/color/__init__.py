"""Fitting palettes, applying them, and PCA compression."""
