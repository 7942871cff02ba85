"""Images and boxes, motion and change between frames, and drawing."""
