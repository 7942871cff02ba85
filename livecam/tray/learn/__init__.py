"""Grouping objects, and fitting classifiers to them."""
