"""`study`: what clustering and PCA do to one picture."""
