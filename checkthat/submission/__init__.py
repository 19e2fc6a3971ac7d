"""Turn scored runs into uploads: thresholds, ensembles, size limits and validation."""
