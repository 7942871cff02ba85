"""Where the results of a run go: clips, pictures and the log."""
