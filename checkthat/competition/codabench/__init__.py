"""Codabench: the competition bundle, its scoring program, and the bulk download of uploads."""
