"""Reports: their content, a builder for each command, and a renderer for each format."""
