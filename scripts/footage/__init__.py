"""Footage made for measuring."""
