"""The counts of a scored run at every threshold, computed in a single pass."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

from checkthat.core.offsets import Offsets
from checkthat.core.records import Thresholds
from checkthat.core.run import NO_LABEL, Run, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.scoring.counting import (
    SAMPLE_LABELS,
    check_pair_limit,
    get_count_labels,
    group_labels,
    group_offsets,
    select_scored_rows,
)
from checkthat.scoring.counts import Counts, Metric
from checkthat.scoring.evaluation import compute_ranking_score
from checkthat.scoring.metrics.registry import METRICS

MAX_LEVELS = 500

type CountUpdates = Iterator[tuple[str, int, Counts, Counts]]
"""`(label, level index, new counts, old counts)`: an update for that level and all lower ones."""


@dataclass(frozen=True)
class ThresholdCurve:
    """`counts[label][i]` are the counts of the rows whose score is at least `levels[i]`.

    The last entry of each label, at index `len(levels)`, is for selecting no row.
    """

    task: Task
    levels: list[float]
    counts: Mapping[str, list[Counts]]

    def compute_f1(self, thresholds: Thresholds) -> float:
        """Return the ranking score at the lowest levels that reach `thresholds`.

        A label whose counts depend on other labels is read at the common threshold, so the
        result is then an estimate if `thresholds.by_label` is set.
        """
        derived_labels = {*METRICS[self.task.metric].extra_labels, *self.task.hierarchy}
        by_label = {}
        for label, counts in self.counts.items():
            is_derived = label in derived_labels
            threshold = thresholds.common if is_derived else thresholds.get_threshold(label)
            by_label[label] = counts[bisect_left(self.levels, threshold)]
        return compute_ranking_score(by_label, self.task)


def compute_threshold_curve(
    gold: RunsByLanguage, scored: RunsByLanguage, task: Task
) -> ThresholdCurve:
    """Return the curve of `scored` at up to `MAX_LEVELS` quantiles of its distinct scores."""
    scores = sorted({row.score for run in scored.values() for row in run.rows})
    levels = scores[:: len(scores) // MAX_LEVELS + 1]
    metric = METRICS[task.metric]
    sweep = _sweep_label_sets if metric.expand_labels or metric.score_sample else _sweep_offsets
    deltas = {label: [Counts()] * (len(levels) + 1) for label in get_count_labels(task)}
    del deltas[NO_LABEL]
    for language in sorted({*gold, *scored}):
        gold_run, run = (side.get(language, Run(task)) for side in (gold, scored))
        run = replace(run, task=task, rows=select_scored_rows(run, gold_run, metric))
        for label, level_index, new_counts, old_counts in sweep(gold_run, run, levels, metric):
            fields = zip(deltas[label][level_index], new_counts, old_counts, strict=True)
            deltas[label][level_index] = Counts(*[delta + new - old for delta, new, old in fields])
    counts = {
        label: list(accumulate(reversed(label_deltas), _add_counts))[::-1]
        for label, label_deltas in deltas.items()
    }
    return ThresholdCurve(task, levels, counts)


def _sweep_offsets(gold: Run, run: Run, levels: list[float], metric: Metric) -> CountUpdates:
    """Yield the updates of each label in each article as the threshold decreases."""
    gold_offsets = group_offsets(gold.rows)
    run_groups = group_offsets(run.rows).items()
    check_pair_limit(
        ((gold_offsets.get(key, ()), offsets) for key, offsets in run_groups), run.name
    )
    candidates: dict[tuple[str, str], dict[int, list[Offsets]]] = {key: {} for key in gold_offsets}
    for article_id, label, start, end, paragraph, score in run.rows:
        by_level = candidates.setdefault((article_id, label), {})
        offsets = (paragraph, paragraph) if paragraph else (start, end)
        by_level.setdefault(bisect_right(levels, score) - 1, []).append(offsets)
    for (article_id, label), by_level in sorted(candidates.items()):
        selected_offsets: list[Offsets] = []
        old_counts = Counts()
        for level_index in (len(levels), *sorted(by_level, reverse=True)):
            for offsets in by_level.get(level_index, ()):
                insort(selected_offsets, offsets)
            counts = metric.count_matches(
                gold_offsets.get((article_id, label), ()), selected_offsets
            )
            yield label, level_index, counts, old_counts
            old_counts = counts


def _sweep_label_sets(gold: Run, run: Run, levels: list[float], metric: Metric) -> CountUpdates:
    """Yield the updates for a metric in which the labels of a segment depend on each other."""
    expand_labels = metric.expand_labels or (lambda task, labels: labels)
    gold_sets = {key: expand_labels(run.task, labels) for key, labels in group_labels(gold).items()}
    missed = metric.count_matches([(0, 1)], [])
    for gold_labels in gold_sets.values():
        yield from ((label, len(levels), missed, Counts()) for label in gold_labels)
        for label in SAMPLE_LABELS if metric.score_sample else ():
            yield label, len(levels), Counts(predicted=1), Counts()
    for key, rows, _ in run.iter_entries():
        gold_labels = gold_sets.get(key, set())
        selections: list[tuple[int, set[str]]] = [(len(levels), set())]
        for row in sorted(rows, key=lambda row: -row.score):
            level_index = bisect_right(levels, row.score) - 1
            selections.append((level_index, selections[-1][1] | {row.label}))
        old_labels: set[str] = set()
        old_scores = (0.0, 0.0, 0.0)
        for level_index, selected_labels in selections:
            labels = expand_labels(run.task, selected_labels)
            for label in labels ^ old_labels:
                gold_offsets = [(0, 1)] if label in gold_labels else []
                new_counts, old_counts = (
                    metric.count_matches(gold_offsets, [(0, 1)] if label in label_set else [])
                    for label_set in (labels, old_labels)
                )
                yield label, level_index, new_counts, old_counts
            old_labels = labels
            if metric.score_sample and key in gold_sets:
                scores = metric.score_sample(gold_labels, labels)
                for label, new, old in zip(SAMPLE_LABELS, scores, old_scores, strict=True):
                    yield label, level_index, Counts(new), Counts(old)
                old_scores = scores


def _add_counts(first: Counts, second: Counts) -> Counts:
    return Counts(*map(sum, zip(first, second, strict=True)))
