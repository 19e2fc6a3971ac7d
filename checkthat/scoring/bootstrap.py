"""Confidence intervals and paired significance tests, by resampling per-article counts."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkthat.core.errors import UsageError
from checkthat.core.run import NO_LABEL
from checkthat.core.tasks import Task
from checkthat.scoring.counting import get_count_labels
from checkthat.scoring.counts import Counts
from checkthat.scoring.evaluation import Evaluation, compute_ranking_score

type Array = NDArray[np.float64]

SIGNIFICANCE_LEVEL = 0.05
DEFAULT_DRAWS = 1000
MAX_DRAWS = 100_000

_INTERVAL_QUANTILES = (SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2)
_DRAWS_PER_COMPARISON = 100
_MAX_BATCH_CELLS = 1_000_000
_FIELD_COUNT = len(Counts._fields)
_TOLERANCE = 1e-12


class Estimate(NamedTuple):
    """A score and the bounds of its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """The score of system `first` minus that of system `second`.

    `p_adjusted` is `p` after Holm's correction over all pairs of the comparison.
    """

    first: int
    second: int
    estimate: Estimate
    p: float
    p_adjusted: float

    @property
    def significant(self) -> bool:
        """Whether `p_adjusted` is below `SIGNIFICANCE_LEVEL`."""
        return self.p_adjusted < SIGNIFICANCE_LEVEL


class Comparison(NamedTuple):
    """An estimate for each system, and a difference for each requested pair."""

    estimates: list[Estimate]
    differences: list[Difference]
    draws: int


class Resampling(NamedTuple):
    """Each system's score and bootstrap sample, and the unadjusted p-value of each pair."""

    scores: Array
    samples: list[Array]
    p_values: list[float]

    def get_estimate(self, index: int) -> Estimate:
        """Return the score and interval of the system at `index`."""
        return _build_estimate(self.scores[index], self.samples[index])


def resolve_draws(draws: int | None, comparison_count: int = 0) -> int:
    """Validate `draws`, or return a default that grows with `comparison_count`.

    With too few draws, no p-value could stay significant after the correction.
    """
    if draws is None:
        return min(max(DEFAULT_DRAWS, _DRAWS_PER_COMPARISON * comparison_count), MAX_DRAWS)
    if not 1 <= draws <= MAX_DRAWS:
        raise UsageError(f"expected draws from 1 to {MAX_DRAWS:,}; got {draws:,}")
    return draws


def resample_sums(counts: NDArray[Any], draws: int, seed: int) -> Array:
    """Sum `counts` over articles that are drawn with replacement, `draws` times.

    Axis 0 of `counts` is the article. The result has the shape `(draws, *counts.shape[1:])`.
    Calls with the same `seed` and article count draw the same articles.
    """
    rng = np.random.default_rng(seed)
    article_count = len(counts)
    matrix = counts.reshape(article_count, -1)
    sums = [
        _draw_weights(rng, batch_size, article_count) @ matrix
        for batch_size in _iter_batch_sizes(draws, article_count)
    ]
    return np.concatenate(sums).reshape(draws, *counts.shape[1:])


def compute_interval(sample: Array) -> tuple[float, float]:
    """Return the 95% percentile interval of `sample`, ignoring NaN; NaN if nothing is left."""
    sample = sample[~np.isnan(sample)]
    if not sample.size:
        return nan, nan
    low, high = np.quantile(sample, _INTERVAL_QUANTILES)
    return float(low), float(high)


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction for multiple comparisons, keeping the order of `p_values`."""
    adjusted = [0.0] * len(p_values)
    running_max = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running_max = max(running_max, min(p_values[index] * (len(p_values) - rank), 1.0))
        adjusted[index] = running_max
    return adjusted


def compare_runs(
    systems: Sequence[Evaluation | Sequence[Evaluation]],
    pairs: Sequence[tuple[int, int]],
    *,
    language: str | None = None,
    draws: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Estimate the score of each of `systems` in `language`, or pooled, and test the index `pairs`.

    A system is one run, or several seeds whose scores are averaged. With seeds, p is at least
    that of Welch's test over the seeds.
    """
    draws = resolve_draws(draws, len(pairs))
    seed_runs = [[system] if isinstance(system, Evaluation) else system for system in systems]
    result, _ = resample_systems(seed_runs, pairs, [language], draws, seed)
    scores, samples = result.scores, result.samples
    differences = [
        Difference(
            first,
            second,
            _build_estimate(scores[first] - scores[second], samples[first] - samples[second]),
            p,
            p_adjusted,
        )
        for (first, second), p, p_adjusted in zip(
            pairs, result.p_values, adjust_p_values(result.p_values), strict=True
        )
    ]
    return Comparison(list(map(result.get_estimate, range(len(systems)))), differences, draws)


def resample_systems(
    systems: Sequence[Sequence[Evaluation]],
    pairs: Sequence[tuple[int, int]],
    languages: Sequence[str | None],
    draws: int,
    seed: int,
) -> list[Resampling]:
    """Return a `Resampling` for each of `languages`, and then one for the mean over them.

    Each system is a list of seeds, and the language None pools all. Samples come from a paired
    bootstrap within each language. P-values come from swapping articles between two runs at
    random, which is valid for any number of articles.
    """
    runs = [run for seeds in systems for run in seeds]
    boundaries = accumulate(map(len, systems), initial=0)
    run_indices = [list(range(start, end)) for start, end in pairwise(boundaries)]
    strata = [_Stratum(runs, language) for language in languages]
    # Axis 0 of the arrays below is the language, followed by the mean.
    run_scores = _append_mean([stratum.observed_scores for stratum in strata])
    scores = np.stack([run_scores[:, indices].mean(axis=1) for indices in run_indices], axis=1)

    rng = np.random.default_rng(seed)
    sample_batches = []
    extreme_counts = np.zeros((len(scores), len(pairs)))
    cells_per_draw = sum(max(stratum.counts.shape[1], stratum.totals.size) for stratum in strata)
    for batch_size in _iter_batch_sizes(draws, cells_per_draw):
        sample_batches.append(
            _append_mean([stratum.resample(rng, batch_size) for stratum in strata])
        )
        swapped_sums = [stratum.draw_swapped_sums(rng, batch_size) for stratum in strata]
        for index, (first, second) in enumerate(pairs):
            run_pairs = list(product(run_indices[first], run_indices[second]))
            permuted_gaps = _append_mean(
                [
                    stratum.compute_permuted_gaps(sums, run_pairs)
                    for stratum, sums in zip(strata, swapped_sums, strict=True)
                ]
            )
            min_gaps = abs(scores[:, [first]] - scores[:, [second]]) - _TOLERANCE
            extreme_counts[:, index] += (abs(permuted_gaps) >= min_gaps).sum(axis=1)

    results = []
    for index, run_samples in enumerate(np.concatenate(sample_batches, axis=2)):
        seed_scores = [run_scores[index, indices] for indices in run_indices]
        p_values = [
            max(
                float(count + 1) / (draws + 1),
                _compute_welch_p(seed_scores[first], seed_scores[second]),
            )
            for count, (first, second) in zip(extreme_counts[index], pairs, strict=True)
        ]
        samples = [run_samples[indices].mean(axis=0) for indices in run_indices]
        results.append(Resampling(scores[index], samples, p_values))
    return results


class _Stratum:
    """The counts of several runs on articles that are resampled together.

    `counts` has the axes run, article and count. The last holds the fields of `Counts` for each
    of `labels`; under a micro average, all labels are summed into one.
    """

    def __init__(self, runs: Sequence[Evaluation], language: str | None) -> None:
        self.task: Task = runs[0].task
        self.labels, self.counts = _build_count_tensor(runs, language)
        self.totals = self.counts.sum(axis=1, keepdims=True)
        # A missing language scores 0, even where the metric would reward an empty run.
        self.is_present = np.array([[language not in run.missing_languages] for run in runs])
        self.observed_scores = (self.compute_scores(self.totals) * self.is_present)[:, 0]

    def compute_scores(self, sums: Array) -> Array:
        """Return the ranking score of each vector along the last axis of `sums`."""
        columns = np.moveaxis(sums, -1, 0).reshape(-1, _FIELD_COUNT, *sums.shape[:-1])
        by_label = {
            label: Counts(*fields) for label, fields in zip(self.labels, columns, strict=True)
        }
        return np.asarray(compute_ranking_score(by_label, self.task))

    def resample(self, rng: np.random.Generator, draws: int) -> Array:
        """Return the score of each run (axis 0) on each of `draws` bootstrap samples."""
        weights = _draw_weights(rng, draws, self.counts.shape[1])
        return np.where(self.is_present, self.compute_scores(weights @ self.counts), 0.0)

    def draw_swapped_sums(self, rng: np.random.Generator, draws: int) -> Array:
        """Return each run's counts, summed over a random subset of articles for each draw."""
        is_swapped = rng.integers(2, size=(draws, self.counts.shape[1]), dtype=bool)
        return np.asarray(is_swapped.astype(np.float64) @ self.counts)

    def compute_permuted_gaps(
        self, swapped_sums: Array, run_pairs: Sequence[tuple[int, int]]
    ) -> Array:
        """Return the score of the first run minus the second's after each swap, mean over pairs."""
        gaps = np.zeros(swapped_sums.shape[1])
        for first, second in run_pairs:
            delta = swapped_sums[second] - swapped_sums[first]
            gaps += self.compute_scores(self.totals[first] + delta)
            gaps -= self.compute_scores(self.totals[second] - delta)
        return gaps / len(run_pairs)


def _append_mean(arrays: Sequence[Array]) -> Array:
    return np.array([*arrays, sum(arrays) / len(arrays)])


def _build_count_tensor(
    runs: Sequence[Evaluation], language: str | None
) -> tuple[list[str], Array]:
    """Return the `labels` and `counts` of a `_Stratum` of `language`, or of all languages."""
    task = runs[0].task
    tables_by_run = [
        {code: table for code, table in run.counts_by_language.items() if language in (None, code)}
        for run in runs
    ]
    articles = {
        (code, article_id)
        for code, article_ids in runs[0].articles.items()
        if language in (None, code)
        for article_id in article_ids
    }
    for tables in tables_by_run:
        for code, table in tables.items():
            articles.update((code, article_id) for article_id, _ in table)
    article_index = {article: index for index, article in enumerate(sorted(articles))}
    labels = list(get_count_labels(task))
    label_index = {label: index for index, label in enumerate(labels)}
    if task.ranked_by == "micro":
        labels, label_index = [NO_LABEL], dict.fromkeys(labels, 0)

    counts = np.zeros((len(runs), max(len(articles), 1) * len(labels), _FIELD_COUNT))
    for matrix, tables in zip(counts, tables_by_run, strict=True):
        for code, table in tables.items():
            row_indices = [
                article_index[code, article_id] * len(labels) + label_index[label]
                for article_id, label in table
            ]
            for field_index, values in enumerate(zip(*table.values(), strict=True)):
                matrix[:, field_index] += np.bincount(row_indices, values, len(matrix))
    return labels, counts.reshape(len(runs), -1, len(labels) * _FIELD_COUNT)


def _draw_weights(rng: np.random.Generator, draws: int, article_count: int) -> Array:
    """Return how often each article (axis 1) occurs in each of `draws` bootstrap samples."""
    samples = rng.integers(article_count, size=(draws, article_count), dtype=np.int32)
    occurrences = [np.bincount(sample, minlength=article_count) for sample in samples]
    return np.array(occurrences, dtype=np.float64)


def _iter_batch_sizes(draws: int, cells_per_draw: int) -> Iterator[int]:
    """Split `draws` into batches of at most `_MAX_BATCH_CELLS` array cells."""
    batch_size = max(_MAX_BATCH_CELLS // cells_per_draw, 1)
    return (min(batch_size, draws - start) for start in range(0, draws, batch_size))


def _compute_welch_p(first_scores: Array, second_scores: Array) -> float:
    """Return the two-sided p of Welch's t-test, or 0 if neither sample has any variance."""
    samples = [scores for scores in (first_scores, second_scores) if len(set(scores)) > 1]
    if not samples:
        return 0.0
    from scipy.special import stdtr

    mean_variances = np.array([scores.var(ddof=1) / len(scores) for scores in samples])
    sample_degrees = np.array([len(scores) - 1 for scores in samples])
    variance = mean_variances.sum()
    degrees_of_freedom = variance**2 / (mean_variances**2 / sample_degrees).sum()
    t_statistic = abs(first_scores.mean() - second_scores.mean()) / variance**0.5
    return float(2 * stdtr(degrees_of_freedom, -t_statistic))


def _build_estimate(value: float, sample: Array) -> Estimate:
    return Estimate(float(value), *compute_interval(sample))
