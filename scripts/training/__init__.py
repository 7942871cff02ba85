"""Making the finder and the brand model that ship in the package."""
