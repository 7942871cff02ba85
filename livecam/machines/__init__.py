"""Finding machines, naming them, and following them through a video."""
