"""The command line, generated from the signatures of the functions in `workflows`."""
