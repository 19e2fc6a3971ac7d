"""Greedy selection of uncertain spans by their expected credit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkthat.scoring.counts import CreditFunction

# Many boundaries have nearly equal expected credit. This term prefers the most probable of them.
PROBABILITY_WEIGHT = 0.1


def select_spans(
    starts: NDArray[Any],
    ends: NDArray[Any],
    probabilities: NDArray[Any],
    compute_credit: CreditFunction,
    min_score: float,
) -> Iterator[tuple[int, int, float]]:
    """Yield `(start, end, expected credit)` of non-overlapping spans, down to `min_score`.

    `probabilities[i]` is the probability that candidate `i` is a gold span. Each step selects
    the candidate with the highest expected credit, and discounts every probability by the
    credit that the selection earned against it.
    """
    dtype = probabilities.dtype
    overlaps = np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)
    overlaps = overlaps.clip(0).astype(dtype)
    lengths = (ends - starts).astype(dtype)
    credits = compute_credit(overlaps, lengths[:, None], lengths).astype(dtype, copy=False)
    is_available = np.ones(len(probabilities), dtype=bool)
    while True:
        scores = np.minimum(np.einsum("pg,g->p", credits, probabilities), 1)
        scores = np.where(is_available, scores, -1)
        priorities = np.where(scores >= min_score, scores + PROBABILITY_WEIGHT * probabilities, -1)
        best_index = int(priorities.argmax())
        if scores[best_index] < min_score:
            return
        yield int(starts[best_index]), int(ends[best_index]), float(scores[best_index])
        probabilities = probabilities * (1 - credits[best_index])
        is_available &= overlaps[best_index] == 0
