"""Listing inputs, writing outputs safely, tables, and stored models."""
