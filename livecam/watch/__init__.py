"""`watch` and `serve`: cameras that run unattended, and the page of a folder."""
