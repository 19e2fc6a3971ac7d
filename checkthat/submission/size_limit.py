"""Raise thresholds just enough for a run to fit a size limit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from checkthat.core.errors import CheckThatError
from checkthat.core.records import Row, Thresholds
from checkthat.core.run import Run, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.scoring.threshold_curve import ThresholdCurve, compute_threshold_curve
from checkthat.submission.thresholds import (
    compute_f1_at_thresholds,
    filter_rows_by_threshold,
    find_best_common_threshold,
    find_best_label_thresholds,
    make_unscored_run,
)

_EPSILON = 2.0**-40  # Replaces a threshold of 0, which no factor can raise.


class FittedRun(NamedTuple):
    """An unscored run, its serialized file, its thresholds, and the counts of dropped rows."""

    run: Run
    data: bytes
    thresholds: Thresholds
    below_threshold_count: int
    dropped_for_size_count: int


def fit_to_size_limit(scored_run: Run, thresholds: Thresholds, max_bytes: int | None) -> FittedRun:
    """Keep the highest-scoring rows that reach `thresholds` and fit in `max_bytes`.

    All thresholds rise by a common factor. Ties are broken by article, label and offsets.
    """
    rows = filter_rows_by_threshold(scored_run, thresholds)
    run = make_unscored_run(scored_run, rows)
    data = run.to_bytes()
    if max_bytes is not None and len(data) > max_bytes:
        initial = Thresholds(
            thresholds.common or _EPSILON,
            {label: value or _EPSILON for label, value in thresholds.by_label.items()},
        )
        rows.sort(key=lambda row: (-row.score / initial.get_threshold(row.label), -row.score, row))
        row_count = _count_fitting_rows(scored_run, rows, max_bytes)
        last_row = rows[max(row_count - 1, 0)]
        if thresholds.by_label:
            thresholds = initial.scale(last_row.score / initial.get_threshold(last_row.label))
        else:
            thresholds = Thresholds(last_row.score)
        run = make_unscored_run(scored_run, rows[:row_count])
        data = run.to_bytes()
    below_threshold_count = len(scored_run.rows) - len(rows)
    return FittedRun(run, data, thresholds, below_threshold_count, len(rows) - len(run.rows))


def _count_fitting_rows(scored_run: Run, rows: list[Row], max_bytes: int) -> int:
    """Return the length of the longest prefix of `rows` that fits, by interpolation search."""

    def measure_size(row_count: int) -> int:
        return len(make_unscored_run(scored_run, rows[:row_count]).to_bytes())

    low, high = (0 if scored_run.task.multilabel else len(rows)), len(rows)
    low_size = measure_size(low)
    if low_size > max_bytes:
        raise CheckThatError(
            f"{scored_run.name}: the mandatory rows of task {scored_run.task.name} take"
            f" {low_size:,} bytes; expected at most {max_bytes:,}"
        )
    high_size = measure_size(high)
    while high - low > 1:
        estimate = low + (high - low) * (max_bytes - low_size) // (high_size - low_size)
        margin = (high - low) // 64  # Makes both bounds converge.
        middle = min(max(estimate, low + margin + 1), high - margin - 1)
        size = measure_size(middle)
        if size <= max_bytes:
            low, low_size = middle, size
        else:
            high, high_size = middle, size
    return low


@dataclass(frozen=True)
class ThresholdTuner:
    """Chooses thresholds under a size limit, from scored dev runs and their gold."""

    task: Task
    gold: RunsByLanguage
    scored_runs: RunsByLanguage

    @cached_property
    def curve(self) -> ThresholdCurve:
        """The dev counts at every threshold."""
        return compute_threshold_curve(self.gold, self.scored_runs, self.task)

    @cached_property
    def optima(self) -> list[Thresholds]:
        """The best common and the best per-label thresholds, in descending order of dev F1."""
        optima = find_best_common_threshold(self.curve), find_best_label_thresholds(self.curve)
        return sorted(optima, key=self.compute_f1, reverse=True)

    def compute_f1(self, thresholds: Thresholds, language: str | None = None) -> float:
        """Return the dev F1 at `thresholds` in `language`, or pooled if that is None."""
        gold, scored_runs = self.gold, self.scored_runs
        if language:
            gold, scored_runs = {language: gold[language]}, {language: scored_runs[language]}
        return compute_f1_at_thresholds(gold, scored_runs, self.task, thresholds)

    def fit_run(self, run: Run, max_bytes: int | None) -> FittedRun:
        """Fit `run` to `max_bytes` at the thresholds with the highest dev F1.

        In a language without dev gold, a run whose stored threshold is below that of the dev runs
        has the tuned thresholds lowered by the same ratio.
        """
        dev_thresholds = [
            dev_run.thresholds.common for dev_run in self.scored_runs.values() if dev_run.thresholds
        ]
        if run.language not in self.gold and run.thresholds and dev_thresholds:
            factor = run.thresholds.common / (max(dev_thresholds) or 1)
            if 0 < factor < 1:
                return fit_to_size_limit(run, self.optima[0].scale(factor), max_bytes)
        candidates = self._iter_candidates(run, max_bytes)
        first = next(candidates)
        if not first.dropped_for_size_count:
            return first
        return max(first, *candidates, key=lambda fitted: self.compute_f1(fitted.thresholds))

    def _iter_candidates(self, run: Run, max_bytes: int | None) -> Iterator[FittedRun]:
        """Yield `run` fitted from each optimum and, as F1 is not monotonic, from a higher level."""
        for optimum in self.optima:
            fitted = fit_to_size_limit(run, optimum, max_bytes)
            yield fitted
            if not fitted.dropped_for_size_count:
                continue
            lowest = fitted.thresholds
            higher = [
                lowest.scale(level / lowest.common) if lowest.by_label else Thresholds(level)
                for level in self.curve.levels
                if level > lowest.common > 0
            ]
            best = max(higher, key=self.curve.compute_f1, default=lowest)
            refitted = fit_to_size_limit(run, best, max_bytes)
            eligible_count = len(run.rows) - fitted.below_threshold_count
            yield refitted._replace(
                below_threshold_count=fitted.below_threshold_count,
                dropped_for_size_count=eligible_count - len(refitted.run.rows),
            )
