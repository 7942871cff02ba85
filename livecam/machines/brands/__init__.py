"""From a view of a machine to its make."""
