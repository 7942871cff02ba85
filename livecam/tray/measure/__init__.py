"""The numbers that describe an object."""
