"""Training that all architectures share: jobs, the trainer, checkpoints and threshold tuning."""
