"""One module for each family of metrics, and their registry."""
