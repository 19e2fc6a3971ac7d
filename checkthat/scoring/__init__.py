"""Additive counts, the metrics that produce them, and statistics computed from them."""
