"""One module for each corpus format, and their registry."""
