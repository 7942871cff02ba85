"""Playing a source: pace, keys, and what is saved."""
