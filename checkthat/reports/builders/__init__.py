"""A module for each report, which builds its tables from domain objects."""
