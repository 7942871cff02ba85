"""Who was there, and when: visits, from recorded videos or live."""
