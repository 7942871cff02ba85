"""`teach`: from photos, videos or corrected sightings to a model of the user's own names."""
