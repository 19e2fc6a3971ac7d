"""Read, write, split and audit corpora."""
