"""Metrics for the labels of articles and segments."""

from dataclasses import replace

from checkthat.core.tasks import Task
from checkthat.scoring.counts import Counts, Scores, compute_scores
from checkthat.scoring.metrics.exact import EXACT_LABELS

NONE_CLASS = "None"


def add_ancestors(task: Task, labels: set[str]) -> set[str]:
    """Return `labels` with all their ancestors in the hierarchy of `task`."""
    return labels.union(*map(task.ancestors.__getitem__, labels))


def score_set_equality(gold: set[str], predicted: set[str]) -> Scores:
    """Return 1 for each score if the label sets are equal, and 0 otherwise."""
    score = float(gold == predicted)
    return Scores(score, score, score)


def score_set_overlap(gold: set[str], predicted: set[str]) -> Scores:
    """Return the scores of the `predicted` label set. Two empty sets score 1."""
    if not gold or not predicted:
        return score_set_equality(gold, predicted)
    match_count = len(gold & predicted)
    return compute_scores(Counts(match_count, len(predicted), match_count, len(gold)))


EXACT_MATCH = replace(
    EXACT_LABELS, score_sample=score_set_equality, ranking_name="exact match ratio"
)
DOCUMENT_F1 = replace(EXACT_LABELS, score_sample=score_set_overlap, ranking_name="F1 per document")
HIERARCHICAL = replace(EXACT_LABELS, expand_labels=add_ancestors)  # Kiritchenko et al. 2006
SEMEVAL_2023 = replace(EXACT_LABELS, rewards_absent_labels=True, skips_absent_labels=False)
SEMEVAL_2027 = replace(
    SEMEVAL_2023,
    expand_labels=lambda task, labels: labels or {NONE_CLASS},
    extra_labels=(NONE_CLASS,),
    corrected_metric=SEMEVAL_2023,
    correction=f"without the class {NONE_CLASS}",
)
SLAVIC_2025 = replace(
    EXACT_LABELS,
    gold_labels_only=True,
    corrected_metric=EXACT_LABELS,
    correction="with every predicted label counted",
)
