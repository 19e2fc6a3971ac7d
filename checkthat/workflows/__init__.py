"""One module for each command, which loads its inputs and returns a report."""
