"""The network that finds the objects on a tray, and the drawn scenes that it learns from."""
