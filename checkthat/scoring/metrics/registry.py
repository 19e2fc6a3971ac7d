"""The registry of metrics by name."""

from dataclasses import replace

from checkthat.core.errors import CheckThatError, UsageError, quote_value
from checkthat.core.tasks import Task
from checkthat.scoring.counts import Metric
from checkthat.scoring.metrics import checkthat2024, exact, labels, overlap

METRICS: dict[str, Metric] = {
    "checkthat2024": checkthat2024.CHECKTHAT_2024,
    "overlap2019": overlap.OVERLAP_2019,
    "overlap2021": overlap.OVERLAP_2021,
    "character-f1": overlap.CHARACTER_F1,
    "exact": exact.EXACT_SPANS,
    "labels": exact.EXACT_LABELS,
    "exact-match": labels.EXACT_MATCH,
    "document-f1": labels.DOCUMENT_F1,
    "hierarchical": labels.HIERARCHICAL,
    "semeval2023": labels.SEMEVAL_2023,
    "semeval2027": labels.SEMEVAL_2027,
    "slavic2025": labels.SLAVIC_2025,
}


def get_scored_labels(task: Task) -> tuple[str, ...]:
    """Return the labels of `task`, followed by those that its metric adds."""
    return tuple(dict.fromkeys((*task.labels, *METRICS[task.metric].extra_labels)))


def select_metric(task: Task, metric: str | None = None) -> Task:
    """Return `task` with `metric` (default: its own), after checking that it suits the unit.

    `ranked_by` is `samples` in the result exactly if the metric scores samples.
    """
    name = task.metric if metric is None else metric
    supported_names = [key for key, entry in METRICS.items() if task.unit in entry.units]
    if name not in supported_names:
        error_class = CheckThatError if metric is None else UsageError
        raise error_class(
            f"task {task.name}: invalid metric {quote_value(name)} for the unit {task.unit};"
            f" expected one of {', '.join(supported_names)}"
        )
    ranked_by = task.ranked_by
    if METRICS[name].score_sample:
        ranked_by = "samples"
    elif ranked_by == "samples":
        if metric is None:
            raise CheckThatError(
                f"task {task.name}: ranked_by = 'samples' requires the metric exact-match or"
                f" document-f1, got {name}"
            )
        ranked_by = "binary" if task.positive_label else "micro"
    if (name, ranked_by) == (task.metric, task.ranked_by):
        return task
    return replace(task, metric=name, ranked_by=ranked_by)
