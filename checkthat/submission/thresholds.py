"""Tune score thresholds and apply them to scored runs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from checkthat.core.records import Row, RowKey, Thresholds
from checkthat.core.run import Run, RunsByLanguage
from checkthat.core.tasks import Task
from checkthat.scoring.counting import count_run, sum_by_label
from checkthat.scoring.evaluation import compute_ranking_score
from checkthat.scoring.threshold_curve import ThresholdCurve, compute_threshold_curve

# A label with this many gold rows gets a threshold halfway between its optimum and the common one.
SHRINKAGE_SUPPORT = 200
MIN_ADAPTATION_FACTOR = 0.1


def filter_rows_by_threshold(run: Run, thresholds: Thresholds) -> list[Row]:
    """Return the rows that reach `thresholds` or, in a single-label task, each key's top rows."""
    if run.task.multilabel:
        min_scores = {label: thresholds.get_threshold(label) for label in run.task.labels}
        return [row for row in run.rows if row.score >= min_scores[row.label]]
    # A segment takes one label for each time that its article lists it.
    articles = run.texts if run.task.has_single_label_segments else ()
    label_counts = Counter(
        RowKey(article.id, *offsets)
        for article in articles
        for offsets in article.segment_offsets or ()
    )
    top_rows: dict[RowKey, list[Row]] = {}
    for row in sorted(run.rows, key=lambda row: (-row.score, row.label)):
        selected = top_rows.setdefault(row.key, [])
        if len(selected) < (label_counts[row.key] or 1):
            selected.append(row)
    return [row for selected in top_rows.values() for row in selected]


def make_unscored_run(run: Run, rows: list[Row]) -> Run:
    """Return an unscored run with the keys of `run` and with `rows`, which keep their scores."""
    return replace(run, rows=tuple(rows), scored=False, thresholds=None)


def apply_thresholds(run: Run, thresholds: Thresholds | None = None) -> Run:
    """Return `run` filtered by `thresholds`, which default to `run.thresholds` and then to 0."""
    if not run.scored:
        return run
    thresholds = thresholds or run.thresholds or Thresholds()
    filtered_run = make_unscored_run(run, filter_rows_by_threshold(run, thresholds))
    invalid_rows = [
        row for row in run.invalid_rows if row.score >= thresholds.get_threshold(row.label)
    ]
    return replace(filtered_run, invalid_rows=invalid_rows)


def compute_f1_at_thresholds(
    gold: RunsByLanguage, scored_runs: RunsByLanguage, task: Task, thresholds: Thresholds
) -> float:
    """Return the ranking F1 of `scored_runs` at `thresholds`, pooled over all languages."""
    count_tables = []
    for language in {*gold, *scored_runs}:
        run = apply_thresholds(scored_runs.get(language, Run(task)), thresholds)
        count_tables.append(count_run(gold.get(language, Run(task)), run))
    return compute_ranking_score(sum_by_label(count_tables, task), task)


def find_best_common_threshold(curve: ThresholdCurve) -> Thresholds:
    """Return the single threshold that maximises F1 on `curve`. Ties go to the highest."""
    return max(map(Thresholds, curve.levels[::-1]), key=curve.compute_f1, default=Thresholds())


def find_best_label_thresholds(curve: ThresholdCurve) -> Thresholds:
    """Return per-label thresholds, each shrunk toward the common one by its label's support."""
    common = find_best_common_threshold(curve).common
    candidates = [level for level in curve.levels if common / 2 <= level <= common * 2]
    candidates.sort(key=lambda level: abs(level - common))
    by_label = {}
    for label, counts in curve.counts.items():
        support = counts[-1].support
        if support and candidates:
            optimum = max(
                candidates, key=lambda level: curve.compute_f1(Thresholds(common, {label: level}))
            )
            by_label[label] = common + (optimum - common) * support / (support + SHRINKAGE_SUPPORT)
    return Thresholds(common, by_label)


def find_best_thresholds(curve: ThresholdCurve, calibrated: bool = False) -> Thresholds:
    """Return the common or the per-label thresholds, whichever have the higher F1 on `curve`.

    `calibrated` scores are expected credit. Under a micro average, per-label thresholds only
    overfit them, so the common threshold is returned.
    """
    common = find_best_common_threshold(curve)
    if calibrated and curve.task.ranked_by == "micro":
        return common
    return max(common, find_best_label_thresholds(curve), key=curve.compute_f1)


def tune_thresholds(
    gold: RunsByLanguage, scored_runs: RunsByLanguage, task: Task, calibrated: bool = False
) -> Thresholds:
    """Return the best thresholds for `scored_runs` on `gold`; 0 in a single-label task."""
    if not task.multilabel:
        return Thresholds()
    return find_best_thresholds(compute_threshold_curve(gold, scored_runs, task), calibrated)


def compute_sharpness(scores: Iterable[float]) -> float:
    """Return `sum(score ** 2) / sum(score)`, the expected score of a correct row; 0 if empty."""
    square_sum = score_sum = 0.0
    for score in scores:
        square_sum += score * score
        score_sum += score
    return square_sum / (score_sum or 1)


def compute_rate_factor(run: Run, thresholds: Thresholds, expected_row_count: float) -> float:
    """Return the factor from 0.1 to 1 that makes `thresholds` keep `expected_row_count` rows."""
    ratio_counts = Counter(
        round(row.score / (thresholds.get_threshold(row.label) or 1e-9), 3) for row in run.rows
    )
    factor, row_count = 1.0, 0
    for factor in sorted(ratio_counts, reverse=True):
        row_count += ratio_counts[factor]
        if row_count > expected_row_count - 0.5:
            break
    return min(max(factor, MIN_ADAPTATION_FACTOR), 1.0)
