"""HTML reports, which need no server or network."""
