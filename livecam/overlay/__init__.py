"""Views and the HUD. This draws, and decides nothing."""
