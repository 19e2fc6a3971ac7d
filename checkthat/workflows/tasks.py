"""The `tasks` command."""

from typing import Annotated

from checkthat.core.files import StrPath
from checkthat.core.tasks import Task, list_task_names, load_builtin_task
from checkthat.formats.registry import format_example_upload, get_row_format
from checkthat.formats.run_filenames import get_run_filename
from checkthat.reports.report import Report
from checkthat.reports.table import Cell, Table
from checkthat.scoring.evaluation import format_ranking_name
from checkthat.scoring.metrics.registry import select_metric
from checkthat.workflows.shared.options import Option, command

_LISTED_KEYS = ("name", "summary", "unit", "format", "metric", "ranked_by")


@command
def tasks(
    name: Annotated[
        StrPath | Task | None, Option("NAME", "A built-in task or a task file.", positional=True)
    ] = None,
) -> Report:
    """List the built-in tasks, or describe a task's labels, rows, metric, data and paper.

    >>> tasks("semeval2027-frames")["labels"][0]
    'Economic'
    """
    if name is not None:
        return _describe_task(select_metric(Task.read(name)))
    task_data = [load_builtin_task(task_name).to_json() for task_name in list_task_names()]
    rows: list[list[Cell]] = [[values["name"], values["summary"]] for values in task_data]
    data = {"tasks": [{key: values[key] for key in _LISTED_KEYS} for values in task_data]}
    title = f"{len(rows)} tasks; `checkthat tasks NAME` describes a task"
    return Report(title, data, [Table("Tasks", ("task", "summary"), rows)])


def _describe_task(task: Task) -> Report:
    labels_table = Table(
        "Labels",
        ("label", "definition"),
        [[label, task.definitions.get(label, "")] for label in task.labels],
        groups=[task.group_by_label.get(label, "") for label in task.labels] if task.groups else (),
    )
    hierarchy_rows: list[list[Cell]] = [
        [parent, "; ".join(children)] for parent, children in task.hierarchy.items()
    ]
    size_limit = f", of at most {task.max_bytes:,} bytes" if task.max_bytes else ""
    filename, example = get_run_filename(task, task.language or "en"), format_example_upload(task)
    properties = {
        "Upload": f"{filename}{size_limit}: {get_row_format(task).describe(task)}.",
        "Ranked by": f"{format_ranking_name(task)}, metric {task.metric}.",
        "Parity": task.parity,
        "Data": task.data,
        "Terms": task.terms,
    }
    notes = [f"{name}: {text}" for name, text in properties.items() if text]
    notes += ["Example upload:", example]
    if task.bibtex:
        notes.append(task.bibtex.strip() + "\n")
    return Report(
        f"{task.name}: {task.summary}" if task.summary else task.name,
        task.to_json() | {"example": example},
        [labels_table, Table("Hierarchy", ("label", "children"), hierarchy_rows)],
        notes,
    )
