"""A palette that follows a video from frame to frame."""
