"""A module for each output format of a report."""
