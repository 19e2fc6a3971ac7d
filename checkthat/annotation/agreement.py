"""Measure inter-annotator agreement: Krippendorff's α, and the task's F1 in both directions.

For α, each label is a binary variable on each unit: a word, a segment or an article. The overall
α is 1 minus the labels' summed observed disagreement over their summed expected disagreement.
If each unit has exactly one label, that equals the nominal α.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import krippendorff
import numpy as np
import regex
from numpy.typing import NDArray

from checkthat.annotation.merging import VotedArticle
from checkthat.core.records import Article
from checkthat.core.run import Run
from checkthat.core.tasks import Task
from checkthat.core.text import UNSPACED_SCRIPTS
from checkthat.scoring.bootstrap import compute_interval, resample_sums
from checkthat.scoring.counting import count_run, get_count_labels
from checkthat.scoring.counts import Counts
from checkthat.scoring.evaluation import (
    compute_macro_average,
    compute_micro_average,
    compute_ranking_score,
)

type Array = NDArray[np.float64]

_WORD_PATTERN = regex.compile(rf"[^\s{UNSPACED_SCRIPTS}]+|\S")


class AgreementCounts(NamedTuple):
    """The additive statistics of one article.

    Attributes:
        vote_histogram: At `[label, k]`, the number of units that k annotators gave the label.
        metric_counts: At `[label]`, the task's `Counts`, summed over ordered pairs of annotators.
    """

    vote_histogram: NDArray[np.int64]
    metric_counts: Array


def measure_agreement(
    voted_articles: Sequence[VotedArticle], task: Task, draws: int, seed: int
) -> dict[str, Any]:
    """Return α and F1 with 95% bootstrap intervals: overall, and by label, language and pair."""
    all_counts = []
    counts_by_language: dict[str, list[AgreementCounts]] = {}
    counts_by_pair: dict[tuple[str, str], list[AgreementCounts]] = {}
    for voted in voted_articles:
        counts, pair_counts = _count_agreement(voted.versions, task)
        all_counts.append(counts)
        counts_by_language.setdefault(voted.article.language, []).append(counts)
        for pair, counts_of_pair in pair_counts.items():
            counts_by_pair.setdefault(pair, []).append(counts_of_pair)

    def estimate_overall(article_counts: Sequence[AgreementCounts]) -> dict[str, Any]:
        return _estimate_agreement(article_counts, task, draws, seed)[0]

    overall, by_label = _estimate_agreement(all_counts, task, draws, seed)
    case_counts = Counter(case.row.label for voted in voted_articles for case in voted.cases)
    return overall | {
        "by_label": {label: by_label[label] | {"cases": case_counts[label]} for label in by_label},
        "annotators": sorted({name for voted in voted_articles for name in voted.annotators}),
        "by_language": {
            language: estimate_overall(counts_by_language[language])
            for language in sorted(counts_by_language)
        },
        "by_pair": [
            {"annotators": list(pair), **estimate_overall(counts_by_pair[pair])}
            for pair in sorted(counts_by_pair)
        ],
    }


def _count_agreement(
    versions: Sequence[Article], task: Task
) -> tuple[AgreementCounts, dict[tuple[str, str], AgreementCounts]]:
    """Return the counts of all `versions` together, and those of each pair of annotators."""
    indicators = _build_indicators(versions, task)
    runs = [
        Run(task, version.gold or (), frozenset(version.get_keys(task))) for version in versions
    ]
    pair_counts = {}
    for first, second in combinations(range(len(versions)), 2):
        pair = str(versions[first].annotator), str(versions[second].annotator)
        pair_counts[pair] = AgreementCounts(
            _build_vote_histogram(indicators[[first, second]]),
            _count_symmetrically(runs[first], runs[second]),
        )
    metric_counts = np.sum([counts.metric_counts for counts in pair_counts.values()], axis=0)
    return AgreementCounts(_build_vote_histogram(indicators), metric_counts), pair_counts


def _build_indicators(versions: Sequence[Article], task: Task) -> NDArray[np.bool_]:
    """Return whether each annotator gave each label to each unit: annotator × label × unit."""
    label_index = {label: index for index, label in enumerate(task.labels)}
    if task.unit != "span":
        keys = dict.fromkeys(key for version in versions for key in version.get_keys(task))
        unit_index = {key: index for index, key in enumerate(keys)}
        indicators = np.zeros((len(versions), len(label_index), len(unit_index)), bool)
        for matrix, version in zip(indicators, versions, strict=True):
            for row in version.gold or ():
                matrix[label_index[row.label], unit_index[row.key]] = True
        return indicators
    word_offsets = np.array([word.span() for word in _WORD_PATTERN.finditer(versions[0].text)])
    word_starts, word_ends = word_offsets.reshape(-1, 2).T.copy()
    indicators = np.zeros((len(versions), len(label_index), len(word_offsets)), bool)
    for matrix, version in zip(indicators, versions, strict=True):
        rows = version.gold or ()
        start_indices = word_ends.searchsorted([row.start for row in rows], "right")
        stop_indices = word_starts.searchsorted([row.end for row in rows])
        for row, start_index, stop_index in zip(rows, start_indices, stop_indices, strict=True):
            matrix[label_index[row.label], start_index:stop_index] = True
    return indicators


def _build_vote_histogram(indicators: NDArray[np.bool_]) -> NDArray[np.int64]:
    vote_counts = indicators.sum(axis=0, dtype=np.int16)
    bins = [(vote_counts == count).sum(axis=1) for count in range(len(indicators) + 1)]
    return np.stack(bins, axis=1)


def _count_symmetrically(first: Run, second: Run) -> Array:
    """Return each label's metric counts, summed over both choices of the gold run."""
    labels = get_count_labels(first.task)
    metric_counts = np.zeros((len(labels), len(Counts._fields)))
    for gold, run in ((first, second), (second, first)):
        for (_, label), counts in count_run(gold, run).items():
            metric_counts[labels.index(label)] += counts
    return metric_counts


def _count_coincidences(vote_histogram: NDArray[np.int64]) -> Array:
    """Return each label's positive answers, negative answers and weighted disagreeing pairs."""
    annotator_count = vote_histogram.shape[1] - 1
    positives = np.arange(annotator_count + 1)
    negatives = annotator_count - positives
    disagreements = positives * negatives / (annotator_count - 1)
    return np.asarray(vote_histogram @ np.stack([positives, negatives, disagreements], axis=1))


def _compute_expected_disagreement(coincidences: Array) -> Array:
    positives, negatives = coincidences[..., 0], coincidences[..., 1]
    return np.asarray(positives * negatives / np.maximum(positives + negatives - 1, 1))


def _compute_label_alphas(article_counts: Sequence[AgreementCounts]) -> Array:
    """Return each label's α; NaN for a label that was given to no unit, or to all."""
    histograms: dict[int, NDArray[np.int64]] = {}  # By the number of annotators.
    for histogram, _ in article_counts:
        annotator_count = histogram.shape[1] - 1
        histograms[annotator_count] = histograms.get(annotator_count, 0) + histogram
    splits = np.array(
        [(positives, total - positives) for total in histograms for positives in range(total + 1)]
    )
    is_disputed, alphas = splits.all(axis=1), []
    for unit_counts in np.concatenate(list(histograms.values()), axis=1):
        # Unanimous units are equivalent to one unit with all their answers, which saves memory.
        unanimous = np.diag(unit_counts[~is_disputed] @ splits[~is_disputed])
        disputed = np.repeat(splits[is_disputed], unit_counts[is_disputed], axis=0)
        value_counts, alpha = np.concatenate([disputed, unanimous]), np.nan
        if value_counts.sum(axis=0).all():
            alpha = krippendorff.alpha(value_counts=value_counts, level_of_measurement="nominal")
        alphas.append(alpha)
    return np.array(alphas)


def _compute_f1s(metric_counts: Array, task: Task) -> Array:
    """Map draw × label × count to draw × label, with the ranking F1 as a last column."""
    label_counts = [Counts(*fields) for fields in metric_counts.transpose(1, 2, 0)]
    counts_by_label = dict(zip(get_count_labels(task), label_counts, strict=True))
    if task.ranked_by == "macro":  # A label that nobody used must not count as agreement.
        overall_f1 = compute_macro_average(counts_by_label, task, occurring_only=True).f1
    else:
        overall_f1 = compute_ranking_score(counts_by_label, task)
    label_f1s = [
        np.where(counts.support, compute_micro_average(counts, task).f1, np.nan)
        for counts in label_counts[: len(task.labels)]
    ]
    return np.stack([*label_f1s, overall_f1], axis=1)


def _serialize_estimate(name: str, estimate: float, sample: Array) -> dict[str, float | None]:
    low, high = compute_interval(sample)
    values = {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return {key: None if np.isnan(value) else float(value) for key, value in values.items()}


def _estimate_agreement(
    article_counts: Sequence[AgreementCounts], task: Task, draws: int, seed: int
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return `(overall, by_label)` estimates of α and F1, resampling articles `draws` times."""
    coincidences = np.array([_count_coincidences(histogram) for histogram, _ in article_counts])
    metric_counts = np.array([counts.metric_counts for counts in article_counts])
    alphas = _compute_label_alphas(article_counts)
    label_weights = _compute_expected_disagreement(coincidences.sum(axis=0))
    resampled = resample_sums(coincidences, draws, seed)
    observed, expected = resampled[..., 2], _compute_expected_disagreement(resampled)
    with np.errstate(invalid="ignore"):
        alphas = np.append(alphas, np.nansum(alphas * label_weights) / label_weights.sum())
        overall_ratio = observed.sum(axis=1) / expected.sum(axis=1)
        alpha_samples = 1 - np.column_stack([observed / expected, overall_ratio])
    (f1s,) = _compute_f1s(metric_counts.sum(axis=0, keepdims=True), task)
    f1_samples = _compute_f1s(resample_sums(metric_counts, draws, seed), task)
    *label_estimates, overall = (
        _serialize_estimate("alpha", alphas[index], alpha_samples[:, index])
        | _serialize_estimate("f1", f1s[index], f1_samples[:, index])
        for index in range(len(alphas))
    )
    by_label = dict(zip(task.labels, label_estimates, strict=True))
    return {"articles": len(article_counts), **overall}, by_label
