"""Coarser views of a run's labels: by group, or with all labels treated as equal."""

from dataclasses import replace

from checkthat.core.errors import UsageError, format_option
from checkthat.core.records import Row
from checkthat.core.run import NO_LABEL, Run
from checkthat.core.tasks import Task

ALL_LABELS, LABEL_GROUPS, ANY_LABEL = "all", "groups", "any"


def select_label_view(task: Task, *, ignore_labels: bool, groups: bool) -> str:
    """Return the view that the options request. Raise `UsageError` if `task` does not have it."""
    ignore_option, groups_option = format_option("ignore_labels"), format_option("groups")
    if ignore_labels and groups:
        raise UsageError(f"{ignore_option} and {groups_option} are mutually exclusive")
    if ignore_labels and task.unit == "article":
        raise UsageError(f"{ignore_option} requires spans or segments; {task.name} labels articles")
    if groups and not task.groups:
        raise UsageError(f"{groups_option} requires label groups; {task.name} defines none")
    if ignore_labels:
        return ANY_LABEL
    return LABEL_GROUPS if groups else ALL_LABELS


def coarsen_labels(run: Run, label_view: str) -> Run:
    """Return `run` and its task with each label replaced by its name in `label_view`."""
    if label_view == ALL_LABELS:
        return run
    task = run.task
    if label_view == LABEL_GROUPS:
        names = {node: node for node in task.hierarchy} | task.group_by_label
    else:
        names = dict.fromkeys(task.labels, ANY_LABEL)
    coarse_task = replace(
        task,
        labels=tuple(dict.fromkeys(names.values())),
        positive_label=names.get(task.positive_label, ""),
        groups={},
        hierarchy={},
    )
    rows = [Row(row[0], names[row[1]], *row[2:5]) for row in run.rows]
    return replace(
        run,
        task=coarse_task,
        rows=tuple(rows if task.unit == "span" else dict.fromkeys(rows)),
        invalid_rows=[
            row._replace(label=names.get(row.label, NO_LABEL)) for row in run.invalid_rows
        ],
    )
