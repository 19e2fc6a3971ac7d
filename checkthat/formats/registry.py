"""The registry of row formats: the formats in which tasks take their uploads."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from checkthat.core.errors import CheckThatError, quote_value
from checkthat.core.records import Row, RowKey
from checkthat.core.run import Entry
from checkthat.core.tasks import Task
from checkthat.formats import json_runs
from checkthat.formats.context import ParseContext
from checkthat.formats.tables import NumberedRecords
from checkthat.formats.tsv_layouts import (
    SPAN_COLUMNS,
    Layout,
    get_declared_layout,
    get_default_layout,
)

ALL_UNITS = ("span", "segment", "article")


class RowFormat(NamedTuple):
    """A file format of uploads, which a task names as its `format`.

    `write` returns the text of an upload, and `describe` a one-line description. An upload is
    parsed as `input_format`, with `layout` if it is delimited and has no default layout. A format
    with a syntax of its own has `parse`, which yields records for `RunBuilder.add_record`.
    """

    write: Callable[[Task, Iterable[Entry]], str]
    describe: Callable[[Task], str]
    units: tuple[str, ...] = ALL_UNITS
    suffix: str = ".txt"
    input_format: str = "tsv"
    layout: Layout | None = None
    parse: Callable[[str, ParseContext], NumberedRecords] | None = None
    omits_label: bool = False  # so the task must have only one
    requires_every_article: bool = False  # an article without spans needs a record too
    includes_text: bool = True  # `write` uses `Entry.text`


def create_tsv_format(layout: Layout, units: tuple[str, ...] = ALL_UNITS) -> RowFormat:
    """Return the format of delimited rows in `layout`, for tasks with one of `units`."""
    return RowFormat(
        layout.format_upload,
        lambda task: layout.describe(),
        units,
        suffix=".txt" if layout.delimiter == "\t" else ".csv",
        layout=layout,
        omits_label=layout.is_boolean or {"label", "labels"}.isdisjoint(layout.columns),
        requires_every_article="spans" in layout.columns,
        includes_text=not {"text", "spans"}.isdisjoint(layout.columns),
    )


TSV = RowFormat(
    lambda task, entries: get_default_layout(task).format_rows(entries),
    lambda task: get_default_layout(task).describe(),
    includes_text=False,
)
ROW_FORMATS: dict[str, RowFormat] = {
    "tsv": TSV,
    "tsv-places": create_tsv_format(Layout(("id", "start", "end")), ("span",)),
    "tsv-flags": create_tsv_format(
        Layout(("id", "start", "end", "labels"), "\t", is_boolean=True), ("segment",)
    ),
    "tsv-per-label": create_tsv_format(Layout(SPAN_COLUMNS), ("segment",)),
    "jsonl": RowFormat(
        json_runs.format_json_lines,
        lambda task: f"JSON Lines, each line like {json_runs.describe_record(task)}",
        suffix=".jsonl",
        input_format="jsonl",
        requires_every_article=True,
    ),
    "json": RowFormat(
        json_runs.format_json_array,
        lambda task: f"a JSON array of objects like {json_runs.describe_record(task)}",
        ("span", "article"),
        suffix=".json",
        input_format="json",
        requires_every_article=True,
    ),
}


def get_row_format(task: Task) -> RowFormat:
    """Return the format of the uploads of `task`. Raise if it is unknown or does not suit it."""
    if task.columns:
        return create_tsv_format(get_declared_layout(task))
    if task.format in ROW_FORMATS and _is_compatible(task.format, task):
        return ROW_FORMATS[task.format]
    compatible_names = [name for name in ROW_FORMATS if _is_compatible(name, task)]
    raise CheckThatError(
        f"{task.name}: expected format to be one of {', '.join(compatible_names)} for its unit and"
        f" labels; got {quote_value(task.format)}"
    )


def _is_compatible(format_name: str, task: Task) -> bool:
    row_format = ROW_FORMATS[format_name]
    if task.unit not in row_format.units or (row_format.omits_label and len(task.labels) > 1):
        return False
    if not row_format.layout:
        return True
    # One row per label leaves no row for a segment without labels.
    loses_keys = task.unit != "span" and task.multilabel and "label" in row_format.layout.columns
    return not loses_keys and task.numbered == ("paragraph" in row_format.layout.columns)


def format_example_upload(task: Task) -> str:
    """Return an upload of `task` for one invented article."""
    article_id, text = "7" + task.id_ending, "So-called experts disagree."
    key = RowKey(article_id)
    if task.unit == "segment":
        key = RowKey(article_id, paragraph=1) if task.numbered else RowKey(article_id, 0, 17)
    if task.unit == "span":
        rows = [Row(article_id, task.labels[0], 0, 17)]
    else:
        rows = [key.make_row(label) for label in task.labels[: 2 if task.multilabel else 1]]
    return get_row_format(task).write(task, [Entry(key, rows, text)])
