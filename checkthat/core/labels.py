"""Correspondence between the labels of two tasks."""

from checkthat.core.tasks import Task
from checkthat.core.text import fold_label


def map_shared_labels(task: Task, other: Task) -> dict[str, list[str]]:
    """Map each label of `task` to the labels of `other` that match by name, or else by alias."""
    matches_by_label = {}
    for label in task.labels:
        folded_names = _fold_names(task, label)
        name_matches = [name for name in other.labels if fold_label(name) == fold_label(label)]
        alias_matches = [name for name in other.labels if _fold_names(other, name) & folded_names]
        if matches := name_matches or alias_matches:
            matches_by_label[label] = matches
    return matches_by_label


def map_shared_label_indices(task: Task, other: Task) -> dict[int, list[int]]:
    """Return `map_shared_labels(task, other)` with label indices instead of names."""
    return {
        task.labels.index(label): [other.labels.index(match) for match in matches]
        for label, matches in map_shared_labels(task, other).items()
    }


def _fold_names(task: Task, label: str) -> set[str]:
    return set(map(fold_label, (label, *task.aliases.get(label, ()))))
