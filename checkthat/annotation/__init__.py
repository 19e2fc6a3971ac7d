"""Multiple annotation: agreement between annotators, majority voting and curation."""
