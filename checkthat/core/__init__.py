"""Domain objects, diagnostics and safe file access. Scoring needs only the standard library."""
