"""Data augmentation by translation, word alignment and label projection."""
