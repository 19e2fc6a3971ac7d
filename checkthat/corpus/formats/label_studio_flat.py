"""Rebuild Label Studio tasks from the flat rows of its JSON-MIN and CSV exports.

A flat row has the task's data columns next to one column for each control of the labelling
config. A single choice is reduced to a bare string, which looks like data and has no offsets.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from checkthat.core.errors import quote_value
from checkthat.core.tasks import Task
from checkthat.corpus.formats.tables import NO_LABEL_COLUMN
from checkthat.corpus.options import CorpusReadOptions
from checkthat.formats.columns import find_columns, select_column
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import Record, parse_nested_cell

ANNOTATION_COLUMNS = ("annotator", "annotation_id", "lead_time")
LABEL_CONTROL = "label"
"""The name of the control in the labelling config that checkthat writes."""
ID_BACKUP_KEY = "checkthat_id"
"""A copy of the article's id, because JSON-MIN overwrites `id` with the task's number."""

_METADATA_COLUMNS = (*ANNOTATION_COLUMNS, "created_at", "updated_at", "agreement", "history")
_LABEL_KEYS = ("labels", "choices", "hypertextlabels", "htmllabels", "paragraphlabels")
_CSV_ESCAPE_PATTERN = re.compile(r"\A'(?=[-=+@\t\r])")
_RESULT_JSON_PATTERN = re.compile(r'[{,]\s*"(labels|choices|taxonomy)"\s*:|^\[\{"(start|end)"')
_MAX_LABEL_LENGTH = 200


def list_label_names(value: Mapping[str, Any]) -> list[Any]:
    """Return the labels, choices or taxonomy leaves in the `value` of a result."""
    for key in _LABEL_KEYS:
        if names := value.get(key):
            return names if isinstance(names, list) else [names]
    paths = value.get("taxonomy")
    if not isinstance(paths, list):
        return []
    return [path[-1] for path in paths if isinstance(path, list) and path]


def normalize_column_name(name: str) -> str:
    """Return the export's spelling of a metadata column such as `Annotation ID`; else `name`."""
    normalized = name.strip().lower().replace(" ", "_")
    return normalized if normalized in (*_METADATA_COLUMNS, "id") else name


def normalize_csv_row(row: Record) -> Record:
    """Normalize the column names, and remove the apostrophe that escapes a possible formula."""
    return {
        normalize_column_name(name): _CSV_ESCAPE_PATTERN.sub("", cell)
        if isinstance(cell, str)
        else cell
        for name, cell in row.items()
    }


class FlatRowParser:
    """Separates the control columns of one export from its data columns, and rebuilds its tasks."""

    def __init__(self, rows: Sequence[Record], source_name: str, options: CorpusReadOptions):
        self._task = options.task
        names = list(dict.fromkeys(name for row in rows for name in row))
        data_names = {*find_columns(names, "text"), options.text_column, "id", ID_BACKUP_KEY}
        items_by_column = {
            name: [item for row in rows for item in _list_items(row.get(name))]
            for name in names
            if name not in data_names and name not in _METADATA_COLUMNS
        }
        self._control_columns = [
            name for name, items in items_by_column.items() if any(map(_is_result_value, items))
        ]
        label_columns = [
            name
            for name, items in items_by_column.items()
            if _has_task_labels(items, self._task)
            and not any(_list_items(row.get(name)) for row in rows if not _is_annotated(row))
        ]
        if not options.gold or options.label_column == NO_LABEL_COLUMN:
            return
        choice_columns = [name for name in label_columns if name not in self._control_columns]
        if self._task.unit != "article" and choice_columns != label_columns:
            choice_columns = []  # The regions have the labels, so no choice is needed.
        elif len(label_columns) > 1:
            choice_columns = _exclude_data_columns(choice_columns, rows, data_names)
        if options.label_column or choice_columns:
            candidates = [
                name for name in label_columns if name in (*choice_columns, *self._control_columns)
            ]
            selected = select_column(names, "label", options.label_column, candidates, source_name)
            self._control_columns = list(dict.fromkeys([*self._control_columns, str(selected)]))

    def parse(self, row: Record) -> Record:
        """Return the task that `row` was flattened from. Raise `RowParseError` if it is lossy."""
        items_by_control = {name: _list_items(row.get(name)) for name in self._control_columns}
        results = []
        for control, items in items_by_control.items():
            for index, item in enumerate(items):
                if isinstance(item, str) and _is_result_value(item):
                    cause = f"the column {control!r} has invalid JSON: {quote_value(item)}"
                    remedy = "export the file again; a spreadsheet may have truncated the cell"
                    raise RowParseError("json", cause, remedy)
                value = item
                if not isinstance(item, dict):
                    value = {"choices": [item]}
                    if self._task.unit != "article" and self._task.resolve_label(str(item)):
                        value |= _find_region_offsets(items_by_control, control, index)
                results.append({"from_name": control, "value": value})
        data = {
            name: cell
            for name, cell in row.items()
            if name not in items_by_control and name not in _METADATA_COLUMNS
        }
        annotations = [{"completed_by": row.get("annotator"), "result": results}]
        return {
            "id": data.pop("id", None),
            "data": data,
            "annotations": annotations if _is_annotated(row) else [],
        }


def _is_annotated(row: Record) -> bool:
    return row.get("annotation_id") not in (None, "")


def _list_items(cell: Any) -> list[Any]:
    value = parse_nested_cell(cell)
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def _is_result_value(item: object) -> bool:
    """Return whether `item` is the value of a result, or JSON of one that failed to parse."""
    if isinstance(item, str):
        return bool(_RESULT_JSON_PATTERN.search(item))
    return isinstance(item, dict) and not item.keys().isdisjoint((*_LABEL_KEYS, "taxonomy"))


def _has_task_labels(items: Sequence[Any], task: Task) -> bool:
    """Return whether most names in `items` are labels, among results of the task's unit."""
    names = []
    for item in items:
        if not isinstance(item, dict):
            names.append(item)
        elif ("start" in item) == (task.unit != "article"):
            names += list_label_names(item)
    label_count = sum(bool(task.resolve_label(str(name)[:_MAX_LABEL_LENGTH])) for name in names)
    return 2 * label_count > len(names)


def _exclude_data_columns(
    columns: Sequence[str], rows: Sequence[Record], data_names: set[str | None]
) -> list[str]:
    """Return `columns` without those that the layout of the export shows to be data."""
    if any(ID_BACKUP_KEY in row for row in rows) and any(LABEL_CONTROL in row for row in rows):
        return [name for name in columns if name == LABEL_CONTROL]
    data_columns: set[str] = set()
    for row in rows:
        # JSON-MIN lists the data, then the controls, and then the annotation's metadata.
        names = [name for name in row if name not in _METADATA_COLUMNS]
        if list(row)[: len(names)] == names:
            last_index = max(
                (index for index, name in enumerate(names) if name in data_names), default=0
            )
            data_columns.update(names[:last_index])
    return [name for name in columns if name not in data_columns]


def _find_region_offsets(
    items_by_control: Mapping[str, list[Any]], control: str, index: int
) -> Record:
    """Return the offsets of choice `index` of `control`, if every region has such a choice."""
    choice_count = len(items_by_control[control])
    region_lists = [
        items
        for items in items_by_control.values()
        if items and all(isinstance(item, dict) and "start" in item for item in items)
    ]
    if len(region_lists) != 1 or len(region_lists[0]) != choice_count:
        cause = f"cannot match the {choice_count} choices of {control!r} to the regions"
        raise RowParseError("offsets", cause, "export the project as JSON, which keeps offsets")
    return {key: region_lists[0][index].get(key) for key in ("start", "end", "text")}
