"""Metrics that credit spans in proportion to the characters that they share with the gold.

`overlap2019` is that of NLP4IF-2019 and SemEval-2020 (Da San Martino et al. 2019). `overlap2021`,
of SemEval-2021 and ArAIEval 2024, is the same formula on unmerged gold.
"""

from collections.abc import Sequence
from typing import Any

from checkthat.core.offsets import Offsets, find_overlaps, merge_overlaps
from checkthat.scoring.counts import Counts, Metric


def compute_credit(overlap: Any, predicted_length: Any, gold_length: Any) -> Any:
    """Return the mean of a prediction's contributions to precision and to recall."""
    return (overlap / predicted_length + overlap / gold_length) / 2


def count_unmerged(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return the counts of `run`, summed over all pairs of overlapping spans."""
    return _sum_overlaps(gold, run, find_overlaps(gold, run) if gold and run else ())


def _sum_overlaps(
    gold: Sequence[Offsets], run: Sequence[Offsets], overlaps: Sequence[tuple[int, int, int]]
) -> Counts:
    precision_credit = recall_credit = 0.0
    for run_index, gold_index, overlap in overlaps:
        (start, end), (gold_start, gold_end) = run[run_index], gold[gold_index]
        precision_credit += overlap / (end - start)
        recall_credit += overlap / (gold_end - gold_start)
    fields = precision_credit, len(run), recall_credit, len(gold), len(gold)
    return tuple.__new__(Counts, fields)  # twice as fast as Counts(*fields)


def count_merged(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return `count_unmerged` after merging the overlapping spans of each side."""
    return count_unmerged(merge_overlaps(gold), merge_overlaps(run))


def count_with_run_merged(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return `count_unmerged` after merging `run`, so that repeated rows cannot raise F1."""
    return count_unmerged(gold, merge_overlaps(run))


def count_with_fragments_joined(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return `count_merged`, with predictions that share their main gold span counted once."""
    gold, run = merge_overlaps(gold), merge_overlaps(run)
    overlaps = find_overlaps(gold, run)
    counts = _sum_overlaps(gold, run, overlaps)
    if len({gold_index for _, gold_index, _ in overlaps}) == len(overlaps):
        return counts  # no gold span has several fragments
    main_matches: dict[int, tuple[int, int]] = {}  # (overlap, gold index) by run index
    covered_lengths = [0] * len(run)
    for run_index, gold_index, overlap in overlaps:
        covered_lengths[run_index] += overlap
        main_matches[run_index] = max(main_matches.get(run_index, (0, 0)), (overlap, gold_index))
    joined_lengths: dict[int, tuple[int, int]] = {}  # (covered, total) by gold index
    for run_index, (_, gold_index) in main_matches.items():
        covered, total = joined_lengths.get(gold_index, (0, 0))
        start, end = run[run_index]
        joined_lengths[gold_index] = covered + covered_lengths[run_index], total + end - start
    return counts._replace(
        precision_credit=sum(covered / total for covered, total in joined_lengths.values()),
        predicted=len(run) - len(main_matches) + len(joined_lengths),
    )


def count_characters(gold: Sequence[Offsets], run: Sequence[Offsets]) -> Counts:
    """Return the counts of `run` in characters. A character counts once on each side."""
    gold, run = merge_overlaps(gold), merge_overlaps(run)
    shared_length = sum(overlap for _, _, overlap in find_overlaps(gold, run))
    gold_length, run_length = (sum(end - start for start, end in side) for side in (gold, run))
    return Counts(shared_length, run_length, shared_length, gold_length, gold_length)


_FRAGMENTS_JOINED = Metric(count_with_fragments_joined)

CHARACTER_F1 = Metric(count_characters, compute_credit=compute_credit)
OVERLAP_2019 = Metric(
    count_merged,
    compute_credit=compute_credit,
    corrected_metric=_FRAGMENTS_JOINED,
    correction="with the fragments of each gold span joined",
)
OVERLAP_2021 = Metric(
    count_with_run_merged,
    compute_credit=compute_credit,
    enumerates_pairs=True,
    unmerged_metric=Metric(count_unmerged, enumerates_pairs=True),
    corrected_metric=_FRAGMENTS_JOINED,
    correction="with overlapping gold spans merged and their fragments joined",
)
