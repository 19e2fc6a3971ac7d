"""Additive counts, the scores computed from them, and the interface of a metric."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any, NamedTuple

from checkthat.core.offsets import Offsets
from checkthat.core.tasks import Task

CreditFunction = Callable[[Any, Any, Any], Any]
"""Maps `(overlap, predicted length, gold length)`, as numbers or arrays, to a credit in [0, 1]."""


class Counts(NamedTuple):
    """Sufficient statistics of precision and recall. `support` is the number of gold rows.

    precision = precision_credit / predicted
    recall = recall_credit / recall_denominator
    """

    precision_credit: float = 0.0
    predicted: float = 0.0
    recall_credit: float = 0.0
    recall_denominator: float = 0.0
    support: float = 0.0


class Scores(NamedTuple):
    """Precision, recall and F1."""

    precision: float
    recall: float
    f1: float


def sum_counts(counts: Iterable[Counts]) -> Counts:
    """Return the exactly rounded sum of `counts`, which does not depend on their order."""
    return Counts(*map(fsum, zip(*counts, strict=True)))


def divide(numerator: Any, denominator: Any) -> Any:
    """Return `numerator / denominator` for numbers or arrays, with 0/0 defined as 0."""
    return numerator / (denominator + (denominator == 0))


def compute_scores(counts: Counts) -> Scores:
    """Return the scores of `counts`, whose fields may be arrays."""
    precision = divide(counts.precision_credit, counts.predicted)
    recall = divide(counts.recall_credit, counts.recall_denominator)
    return Scores(precision, recall, divide(2 * precision * recall, precision + recall))


def _compute_exact_credit(overlap: Any, predicted_length: Any, gold_length: Any) -> Any:
    return 1.0 * ((overlap == predicted_length) & (overlap == gold_length))


@dataclass(frozen=True)
class Metric:
    """A rule for counting a run against the gold. `metrics.registry` names each instance.

    Attributes:
        count_matches: Returns the counts of a single label in a single article, given the sorted
            gold and predicted offsets. An article's offsets are `(0, 0)`, and a paragraph's are
            its number twice.
        units: The task units that it supports.
        compute_credit: The credit that span decoders maximize; by default for exact matches.
        enumerates_pairs: Its time grows with the number of overlapping pairs, which is limited.
        rewards_absent_labels: In a multilabel task, a label in neither gold nor run has F1 = 1.
        skips_absent_labels: Such a label is excluded from the macro average.
        gold_labels_only: Predictions of a label that never occurs in the gold are dropped.
        expand_labels: Returns all labels that count on an article or segment, given its own.
        extra_labels: The labels that only `expand_labels` produces.
        score_sample: Scores the gold and predicted label sets of an article or segment. If it
            is set, runs are ranked by the mean F1 over samples, which is called `ranking_name`.
        unmerged_metric: The official rule, if that does not merge overlapping predictions.
        corrected_metric: This metric without its bias. `correction` describes the difference.
            For spans, it must equal this metric wherever no side has several spans.
    """

    count_matches: Callable[[Sequence[Offsets], Sequence[Offsets]], Counts]
    units: tuple[str, ...] = ("span",)
    compute_credit: CreditFunction = _compute_exact_credit
    enumerates_pairs: bool = False
    rewards_absent_labels: bool = False
    skips_absent_labels: bool = False
    gold_labels_only: bool = False
    expand_labels: Callable[[Task, set[str]], set[str]] | None = None
    extra_labels: tuple[str, ...] = ()
    score_sample: Callable[[set[str], set[str]], Scores] | None = None
    ranking_name: str = ""
    unmerged_metric: Metric | None = None
    corrected_metric: Metric | None = None
    correction: str = ""
