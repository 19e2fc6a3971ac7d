"""Runs in files and tables: discover, parse, resolve, validate and write."""
