"""The CheckThat! 2024 metric: partial credit for spans that are matched one to one."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from checkthat.core.offsets import Offsets, find_overlaps
from checkthat.scoring.counts import Counts, Metric

_get_credit = itemgetter(2)


def compute_credit(overlap: Any, predicted_length: Any, gold_length: Any) -> Any:
    """Return the credit of a prediction that shares `overlap` characters with a gold span.

    It has no branches, so that span decoders can apply it to arrays.
    """
    is_up_to_2x = predicted_length <= 2 * gold_length
    is_2x_to_4x = (predicted_length > 2 * gold_length) & (predicted_length <= 4 * gold_length)
    covers_half = 2 * overlap >= gold_length
    return (
        (is_up_to_2x & covers_half)
        + (is_up_to_2x > covers_half) * overlap / gold_length
        + is_2x_to_4x * overlap / predicted_length
    )


def match_spans(gold: Sequence[Offsets], run: Sequence[Offsets]) -> list[tuple[int, int, float]]:
    """Match the sorted spans greedily by credit. Return `(run index, gold index, credit)`."""
    candidates = []
    for run_index, gold_index, overlap in find_overlaps(gold, run):
        (start, end), (gold_start, gold_end) = run[run_index], gold[gold_index]
        if credit := compute_credit(overlap, end - start, gold_end - gold_start):
            candidates.append((run_index, gold_index, credit))
    if len(candidates) < 2:
        return candidates
    candidates.sort(key=_get_credit, reverse=True)  # stable, so ties stay in index order
    matches, matched_run_indices, matched_gold_indices = [], set(), set()
    for candidate in candidates:
        run_index, gold_index, _ = candidate
        if run_index not in matched_run_indices and gold_index not in matched_gold_indices:
            matched_run_indices.add(run_index)
            matched_gold_indices.add(gold_index)
            matches.append(candidate)
    return matches


def count_matches(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return the counts of `run`. Only unmatched `gold` spans are false negatives."""
    total_credit, unmatched_count = 0.0, len(gold)
    for _, _, credit in match_spans(gold, run) if gold and run else ():
        total_credit += credit
        unmatched_count -= 1
    fields = total_credit, len(run), total_credit, total_credit + unmatched_count, len(gold)
    return tuple.__new__(Counts, fields)  # twice as fast as Counts(*fields)


CHECKTHAT_2024 = Metric(count_matches, compute_credit=compute_credit, enumerates_pairs=True)
