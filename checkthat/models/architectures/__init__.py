"""Model architectures. Each has a recipe class, which `models/registry.py` registers."""
