"""Decoding spans from each word's inside, start and end probabilities, by expected credit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from checkthat.inference.logits import Floats
from checkthat.inference.tokens import Indices
from checkthat.scoring.counts import CreditFunction
from checkthat.scoring.expected_credit import select_spans

MIN_SCORE = 0.02
_MIN_INSIDE_PROBABILITY = 0.02
_MAX_CANDIDATES = 120
_MAX_REGION_WORDS = 150
_MAX_HAZARD = 0.9999


class _Candidates(NamedTuple):
    """Candidate spans, with the probability that each is a gold span."""

    first_words: Indices
    last_words: Indices
    probabilities: Floats


def decode_spans(
    probabilities: Floats, starts: Indices, ends: Indices, credit: CreditFunction
) -> Iterator[tuple[int, int, float]]:
    """Yield the `(start, end, score)` of one label's spans.

    `probabilities` has the rows inside, start and end, and a column for each word. `starts` and
    `ends` are the words' character offsets.
    """
    for region in _find_regions(probabilities):
        candidates = _find_candidates(*probabilities[:, region])
        if len(candidates.probabilities):
            for start, end, score in select_spans(
                starts[region][candidates.first_words],
                ends[region][candidates.last_words],
                candidates.probabilities,
                credit,
                MIN_SCORE,
            ):
                yield start, end, round(score, 4)


def _find_regions(probabilities: Any) -> Iterator[slice]:
    """Yield the word ranges that may contain a span, each short enough to decode at once."""
    inside, start, end = probabilities
    edges = np.flatnonzero(np.diff(inside > _MIN_INSIDE_PROBABILITY, prepend=False, append=False))
    cumulative_starts = np.concatenate([[0], start.cumsum(dtype=np.float64)])
    pending = edges.reshape(-1, 2).tolist()
    while pending:
        low, high = pending.pop()
        expected_spans = cumulative_starts[high] - cumulative_starts[low]
        if expected_spans < MIN_SCORE:
            continue
        if high - low > _MAX_REGION_WORDS or expected_spans > _MAX_CANDIDATES / 4:
            # Split where a span is least likely to continue; break ties toward the centre.
            continuation = inside[low : high - 1] - end[low : high - 1]
            distance_from_centre = np.abs(np.linspace(-0.01, 0.01, len(continuation)))
            split = int((continuation + distance_from_centre).argmin())
            if continuation[split] < 0.5:
                pending += [[low, low + split + 1], [low + split + 1, high]]
                continue
        yield slice(low, high)


# The arrays are `Any` below, because mypy takes minutes on numpy's overloads for this arithmetic.
def _find_candidates(inside: Any, start: Any, end: Any) -> _Candidates:
    """Return the likeliest spans: P(start at word a) times P(end at word b, given that start)."""
    hazard: Any = np.clip(end / inside, 1e-6, _MAX_HAZARD).astype(np.float64)
    log_survival: Any = np.concatenate([[0], np.log1p(-hazard).cumsum()])
    first_words: Any = np.sort(np.argsort(-start, kind="stable")[: _MAX_CANDIDATES // 2])
    is_after_start: Any = np.arange(len(end)) >= first_words[:, None]
    survival: Any = np.exp(np.minimum(log_survival[:-1] - log_survival[first_words, None], 0))
    end_given_start = hazard * survival * is_after_start
    joint = (end_given_start * (start[first_words] / end_given_start.sum(axis=1))[:, None]).ravel()
    selected: Any = np.flatnonzero(joint > joint.max() * 2 * (1 - _MAX_HAZARD))
    selected = selected[np.argsort(-joint[selected], kind="stable")[:_MAX_CANDIDATES]]
    start_indices, last_words = np.divmod(selected, len(end))
    return _Candidates(first_words[start_indices], last_words, joint[selected].astype(np.float32))
