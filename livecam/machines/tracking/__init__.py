"""Following machines through video."""
