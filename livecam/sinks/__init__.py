"""Where results go: the window, clips, pictures and the log."""
