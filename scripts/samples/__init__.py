"""Drawing the sample clip and pictures. Nothing is ever trained on them."""
