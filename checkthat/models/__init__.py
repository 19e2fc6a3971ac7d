"""Models: architectures, recipes, cards, and loading from a directory or the hub."""
