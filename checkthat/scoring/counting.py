"""Counting a run against the gold, by article and label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from checkthat.core.errors import CheckThatError
from checkthat.core.offsets import Offsets, count_overlaps, merge_overlaps
from checkthat.core.records import Article, Row, RowKey
from checkthat.core.run import NO_LABEL, Run
from checkthat.core.tasks import Task
from checkthat.scoring.counts import Counts, Metric, Scores, sum_counts
from checkthat.scoring.metrics.registry import METRICS, get_scored_labels

MAX_PAIRS = 5_000_000
# Pseudo-labels whose precision is the mean of a per-sample score. No real label contains a tab.
SAMPLE_LABELS = tuple(f"\t{name}" for name in Scores._fields)

type CountTable = Mapping[tuple[str, str], Counts]
"""Counts by article id and label."""
type OffsetTable = dict[tuple[str, str], list[Offsets]]
"""Sorted offsets by article id and label."""


def group_offsets(rows: Iterable[Row]) -> OffsetTable:
    """Return the offsets of `rows`. A paragraph's offsets are its number twice."""
    groups: defaultdict[tuple[str, str], list[Offsets]] = defaultdict(list)
    for article_id, label, start, end, paragraph, _ in rows:
        groups[article_id, label].append((paragraph, paragraph) if paragraph else (start, end))
    for offsets in groups.values():
        offsets.sort()
    groups.default_factory = None
    return groups


def group_labels(run: Run) -> dict[RowKey, set[str]]:
    """Return the label set of each article or segment that `run` covers."""
    label_sets: dict[RowKey, set[str]] = {key: set() for key in run.keys}
    for row in run.rows:
        label_sets[row.key].add(row.label)
    return label_sets


def count_overlapping_rows(run: Run) -> int:
    """Return the number of spans that merging same-label overlaps removes from `run`."""
    return sum(
        len(spans) - len(merge_overlaps(spans)) for spans in group_offsets(run.rows).values()
    )


def attach_gold_segments(run: Run, gold: Run | None) -> Run:
    """Return the scored `run` with the segment list of `gold`, if its task needs that list."""
    if not (run.task.has_single_label_segments and run.scored and gold):
        return run
    articles = [
        Article(row.article, run.language, "", segment_offsets=((row.start, row.end),))
        for row in gold.rows
    ]
    return replace(run, texts=articles)


def check_pair_limit(
    sides: Iterable[tuple[Sequence[Offsets], Sequence[Offsets]]], name: str
) -> None:
    """Raise if the `(gold, predicted)` offsets of run `name` overlap in over `MAX_PAIRS` pairs."""
    dense_sides = ((gold, run) for gold, run in sides if len(gold) * len(run) > 1000)
    if sum(count_overlaps(gold, run) for gold, run in dense_sides) > MAX_PAIRS:
        raise CheckThatError(
            f"{name or 'the run'}: exceeds the limit of {MAX_PAIRS:,} overlapping pairs of gold"
            " and predicted spans; remove repeated and nested spans"
        )


def select_scored_rows(run: Run, gold: Run, metric: Metric) -> Sequence[Row]:
    """Return the rows of `run` that `metric` does not drop."""
    if not metric.gold_labels_only:
        return run.rows
    gold_labels = {row.label for row in gold.rows}
    return [row for row in run.rows if row.label in gold_labels]


@dataclass(frozen=True)
class RunPair:
    """The gold and a run in the same language, grouped once for any number of metrics."""

    gold: Run
    run: Run

    @cached_property
    def gold_offsets(self) -> OffsetTable:
        """The offsets of the gold rows."""
        return group_offsets(self.gold.rows)

    @cached_property
    def run_offsets(self) -> OffsetTable:
        """The offsets of the run's rows."""
        return group_offsets(self.run.rows)

    @cached_property
    def _task_counts(self) -> dict[tuple[str, str], Counts]:
        return self._count_valid_rows(METRICS[self.gold.task.metric])

    def count(self, metric: Metric, *, include_invalid: bool = True) -> CountTable:
        """Return the counts under `metric`. With `include_invalid`, invalid rows are wrong."""
        count_matches, task_metric = metric.count_matches, METRICS[self.gold.task.metric]
        if metric.enumerates_pairs:
            gold, run = self.gold_offsets, self.run_offsets
            if max(map(len, gold.values()), default=0) * len(self.run.rows) > MAX_PAIRS:
                check_pair_limit(((gold[key], run.get(key, ())) for key in gold), self.run.name)
        is_variant = metric in (task_metric.corrected_metric, task_metric.unmerged_metric)
        if metric is task_metric:
            table = dict(self._task_counts)
        elif is_variant and self.gold.task.unit == "span":
            gold, run = self.gold_offsets, self.run_offsets
            sides = [run] if metric is task_metric.unmerged_metric else [gold, run]
            keys = {key for side in sides for key, spans in side.items() if len(spans) > 1}
            table = self._task_counts | {
                key: count_matches(gold.get(key, ()), run.get(key, ())) for key in keys
            }
        else:
            table = self._count_valid_rows(metric)
        invalid_rows = self.run.invalid_rows if include_invalid else ()
        additions = [
            ((row.article, row.label), count_matches((), [(0, max(row.end - row.start, 1))]))
            for row in invalid_rows
        ]
        for key, counts in (*additions, *self._count_samples(metric, invalid_rows)):
            table[key] = sum_counts([table.get(key, Counts()), counts])
        return table

    def _count_valid_rows(self, metric: Metric) -> dict[tuple[str, str], Counts]:
        if expand_labels := metric.expand_labels:
            gold, run = (
                group_offsets(
                    key.make_row(label)
                    for key, labels in group_labels(side).items()
                    for label in expand_labels(self.gold.task, labels)
                )
                for side in (self.gold, self.run)
            )
        elif metric.gold_labels_only:
            gold = self.gold_offsets
            run = group_offsets(select_scored_rows(self.run, self.gold, metric))
        else:
            gold, run = self.gold_offsets, self.run_offsets
        count = metric.count_matches
        table = {key: count(offsets, run.get(key, ())) for key, offsets in gold.items()}
        table |= {key: count((), offsets) for key, offsets in run.items() if key not in gold}
        return table

    def _count_samples(
        self, metric: Metric, invalid_rows: Iterable[Row]
    ) -> Iterable[tuple[tuple[str, str], Counts]]:
        if not metric.score_sample:
            return
        predicted_sets = group_labels(self.run)
        for row in invalid_rows:
            predicted_sets.setdefault(row.key, set()).add(NO_LABEL)
        for key, gold_labels in sorted(group_labels(self.gold).items()):
            scores = Scores(0.0, 0.0, 0.0)
            if key in predicted_sets:
                scores = metric.score_sample(gold_labels, predicted_sets[key])
            for label, score in zip(SAMPLE_LABELS, scores, strict=True):
                yield (key.article, label), Counts(score, 1)


def count_run(gold: Run, run: Run) -> CountTable:
    """Return the counts of `run` under the metric of the gold's task."""
    return RunPair(gold, run).count(METRICS[gold.task.metric])


def get_count_labels(task: Task) -> tuple[str, ...]:
    """Return every label that a `CountTable` of `task` can contain."""
    sample_labels = SAMPLE_LABELS if METRICS[task.metric].score_sample else ()
    return (*get_scored_labels(task), NO_LABEL, *sample_labels)


def sum_by_label(tables: Iterable[CountTable], task: Task) -> dict[str, Counts]:
    """Return the counts of each of `get_count_labels(task)`, summed over all of `tables`."""
    groups: dict[str, list[Counts]] = {label: [] for label in get_count_labels(task)}
    for table in tables:
        for (_, label), counts in table.items():
            groups[label].append(counts)
    return {label: sum_counts(group) for label, group in groups.items()}
