"""Combine several runs into one scored run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum, sumprod
from statistics import fmean

import numpy as np

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Row, RowKey, Thresholds
from checkthat.core.run import Run
from checkthat.core.tasks import Task
from checkthat.scoring.expected_credit import select_spans
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.thresholds import compute_sharpness

MAX_OVERLAP_GROUP_SIZE = 2000
MAJORITY_THRESHOLD = 0.5
_SCORE_DIGITS = 12


def combine_runs(runs: Sequence[Run], weights: Sequence[float]) -> Run:
    """Put the scores of `runs` on one scale, and return their weighted average."""
    multilabel = runs[0].task.multilabel
    if not multilabel or all(run.has_scores and not has_thresholds(run) for run in runs):
        stored = [run.thresholds for run in runs if run.thresholds]
        combined = average_runs(runs if multilabel else _rescale_votes(runs), weights)
        if len(stored) < len(runs):
            return combined
        return replace(combined, thresholds=average_thresholds(stored, weights))
    # Each run is scaled down until its threshold equals the lowest, so no score can exceed 1.
    run_thresholds = [_estimate_thresholds(run) for run in runs]
    lowest = {
        label: min(thresholds.get_threshold(label) for thresholds in run_thresholds)
        for label in runs[0].task.labels
    }
    rescaled_runs = []
    for run, thresholds in zip(runs, run_thresholds, strict=True):
        factors = {label: lowest[label] / thresholds.get_threshold(label) for label in lowest}
        rescaled_runs.append(_scale_scores(run, factors))
    common = min(thresholds.common for thresholds in run_thresholds)
    by_label = {
        label: round(threshold, _SCORE_DIGITS)
        for label, threshold in lowest.items()
        if threshold != common
    }
    combined_thresholds = Thresholds(round(common, _SCORE_DIGITS), by_label)
    return replace(average_runs(rescaled_runs, weights), thresholds=combined_thresholds)


def average_runs(runs: Sequence[Run], weights: Sequence[float]) -> Run:
    """Return each row's weighted mean score, counting 0 where a run lacks the row.

    Overlapping spans are then reselected by expected credit. The result has no thresholds.
    """
    task, weight_sum = runs[0].task, fsum(weights)
    weighted_scores: dict[tuple[str, str, int, int, int], list[float]] = {}
    for run, weight in zip(runs, weights, strict=True):
        for prediction, score in index_scores(run).items() if weight else ():
            weighted_scores.setdefault(prediction, []).append(score * weight)
    rows = sorted(
        Row(*prediction, fsum(scores) / weight_sum)
        for prediction, scores in weighted_scores.items()
    )
    if task.unit == "span":
        rows = [row for group in _iter_overlap_groups(rows) for row in _reselect_spans(group, task)]
    return Run(
        task,
        tuple(Row(*row[:5], round(row.score, _SCORE_DIGITS)) for row in rows),
        frozenset(key for run in runs for key in run.keys),
        scored=True,
        language=runs[0].language,
    )


def average_thresholds(
    run_thresholds: Sequence[Thresholds], weights: Sequence[float]
) -> Thresholds:
    """Return the weighted mean of the common thresholds, and of each label's."""

    def compute_mean(values: Iterable[float]) -> float:
        return round(sumprod(values, weights) / fsum(weights), _SCORE_DIGITS)

    labels = sorted({label for thresholds in run_thresholds for label in thresholds.by_label})
    by_label = {
        label: compute_mean(thresholds.get_threshold(label) for thresholds in run_thresholds)
        for label in labels
    }
    return Thresholds(compute_mean(thresholds.common for thresholds in run_thresholds), by_label)


def has_thresholds(run: Run) -> bool:
    """Return whether `run` stores a common threshold above 0."""
    return bool(run.thresholds and run.thresholds.common)


def index_scores(run: Run) -> dict[tuple[str, str, int, int, int], float]:
    """Return the scores of `run` by the rows' other fields. Duplicates keep their highest score."""
    return {row[:5]: row.score for row in sorted(run.rows)}


def _iter_overlap_groups(sorted_spans: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield each maximal group of spans, of one article and label, that overlaps connect."""
    group: list[Row] = []
    group_end = 0
    for span in sorted_spans:
        if group and (span[:2] != group[0][:2] or span.start >= group_end):
            yield group
            group, group_end = [], 0
        if len(group) == MAX_OVERLAP_GROUP_SIZE:
            raise CheckThatError(
                f"article {span.article} has more than {MAX_OVERLAP_GROUP_SIZE:,} transitively"
                f" overlapping {span.label} spans; drop the lowest-scoring rows first"
            )
        group.append(span)
        group_end = max(group_end, span.end)
    if group:
        yield group


def _estimate_thresholds(run: Run) -> Thresholds:
    """Return positive thresholds for `run`: the stored ones, or else half its sharpness.

    For an unscored run, whose rows score 1, that is `MAJORITY_THRESHOLD`.
    """
    if run.thresholds and has_thresholds(run):
        by_label = {label: value for label, value in run.thresholds.by_label.items() if value}
        return Thresholds(run.thresholds.common, by_label)
    return Thresholds(compute_sharpness(row.score for row in run.rows) / 2 or MAJORITY_THRESHOLD)


def _rescale_votes(runs: Sequence[Run]) -> list[Run]:
    """Give the votes of unscored single-label runs the mean margin of the scored runs.

    The margin is a key's top score minus its second. A vote therefore overrides a scored run only
    where that run is less certain than on average.
    """
    margins = []
    for run in runs:
        scores_by_key: dict[RowKey, list[float]] = {}
        for row in run.rows if run.has_scores else ():
            scores_by_key.setdefault(row.key, [0.0]).append(row.score)
        for scores in scores_by_key.values():
            second, top = sorted(scores)[-2:]
            margins.append(top - second)
    factors = dict.fromkeys(runs[0].task.labels, fmean(margins) if any(margins) else 1.0)
    return [run if run.has_scores else _scale_scores(run, factors) for run in runs]


def _scale_scores(run: Run, factor_by_label: Mapping[str, float]) -> Run:
    rows = [Row(*row[:5], row.score * factor_by_label[row.label]) for row in run.rows]
    return replace(run, rows=rows)


def _reselect_spans(group: list[Row], task: Task) -> list[Row]:
    """Return disjoint spans of `group`, scored by their expected credit against all of it."""
    if len(group) == 1:
        return group
    article_id, label = group[0][:2]
    group.sort(key=lambda row: -row.score)
    starts, ends, _, scores = map(np.array, list(zip(*group, strict=True))[2:])
    selected = select_spans(starts, ends, scores, METRICS[task.metric].compute_credit, 0)
    return [Row(article_id, label, start, end, score=score) for start, end, score in selected]
