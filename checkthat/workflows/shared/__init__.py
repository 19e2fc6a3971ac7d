"""Options, input loading and output writing that commands share."""
