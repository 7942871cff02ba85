"""From a picture to one blob for each object."""
