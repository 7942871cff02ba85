"""Who was there, and when: sightings, from recorded videos or live."""
