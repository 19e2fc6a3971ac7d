"""Converting logits to probabilities."""

import numpy as np
from numpy.typing import NDArray

from checkthat.core.errors import CheckThatError
from checkthat.core.tasks import Task

Floats = NDArray[np.float32]

INSIDE, START, END = range(3)  # the span detector's three outputs for each token and label


def require_finite(logits: Floats) -> Floats:
    """Return `logits`, or raise on NaN and infinity, which would give an empty but valid run."""
    if not np.isfinite(logits).all():
        raise CheckThatError("the model's outputs are not finite; train again with precision=fp32")
    return logits


def sigmoid(logits: Floats) -> Floats:
    """Apply the logistic function. Importing scipy's takes longer than tagging a short text."""
    probabilities: Floats = 1 / (1 + np.exp(np.minimum(-logits, 80)))
    return probabilities


def compute_label_scores(logits: Floats, task: Task) -> Floats:
    """Return the sigmoid of `logits` for a multi-label task, and otherwise their softmax."""
    require_finite(logits)
    if task.multilabel:
        return sigmoid(logits)
    probabilities: Floats = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities /= probabilities.sum(-1, keepdims=True)
    return probabilities
