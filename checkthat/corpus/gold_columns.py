"""Find the columns of a corpus table that hold gold, and infer the task from their values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from checkthat.core.errors import format_option, quote_value
from checkthat.core.tasks import BASE_TASKS, FRAMES, GENRE, Task, list_task_names, load_builtin_task
from checkthat.core.text import fold_label
from checkthat.formats.columns import extract_span_fields, identify_field
from checkthat.formats.context import RowParseError
from checkthat.formats.tables import Record, parse_nested_cell

GOLD_KEYS = {
    "spans": ("labels", "spans", "entities", "label"),
    "genre": ("genre", "label"),
    "frames": ("frames", "labels", "label"),
    "paragraphs": ("paragraphs",),
    "segments": ("segments",),
}
"""The keys that are read as gold, by kind of task. The first key is the one that is written."""

_UNAMBIGUOUS_KEYS = ("genre", "frames", "paragraphs", "segments")  # each belongs to one kind
_METADATA_NAMES = re.compile(r"tags?|(\w+_)?(type|class|category)|article_.*|.*genre")
_BOOLEANS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
_MARKS = ("yes", "no", "y", "n", "x")
_BIO_LABEL = re.compile(r"(?<!\S)[BI]-(\S+)")
_MAX_NAME_LENGTH = 200
_SAMPLE_VALUE_COUNT = 200


def is_span_list(value: object) -> bool:
    """Return whether `value` is a non-empty list of spans with offsets."""
    spans = parse_nested_cell(value)
    if not isinstance(spans, list) or not spans:
        return False
    first_span = spans[0]
    if isinstance(first_span, list | tuple):
        return len(first_span) in (2, 3) and all(type(offset) is int for offset in first_span[:2])
    return isinstance(first_span, dict) and "start" in extract_span_fields(first_span)


def parse_boolean(value: object) -> bool | None:
    """Return the truth value of a 0/1 or true/false cell, or None for any other value."""
    return _BOOLEANS.get(str(value).strip().lower())


@lru_cache(maxsize=256)
def _select_gold_keys(names: tuple[str, ...], kind: str) -> list[str]:
    """Return those of `names` that are `GOLD_KEYS[kind]` in any case, in order of precedence."""
    return [name for key in GOLD_KEYS[kind] for name in names if str(name).lower() == key]


def find_gold_key(record: Record, task: Task) -> str | None:
    """Return the key of the gold of `task`. Spans under an unknown key raise `RowParseError`."""
    if task.unit == "span":
        spans = parse_nested_cell(record.get("labels"))
        if type(spans) is list and spans and type(spans[0]) is dict:
            return "labels"
    keys = [
        key for key in _select_gold_keys(tuple(record), task.kind) if record[key] not in (None, "")
    ]
    if task.unit != "span":
        keys = [
            key for key in keys if key.lower() in _UNAMBIGUOUS_KEYS or not is_span_list(record[key])
        ]
        return next(iter(keys), None)
    span_keys = [key for key in record if key != "segments" and is_span_list(record[key])]
    if "labels" in span_keys:
        return "labels"
    if len(span_keys) > 1 or (span_keys and span_keys[0] not in keys and "labels" not in keys):
        cause = f"found spans under {' and '.join(map(quote_value, span_keys))}"
        remedy = f"select the gold with {format_option('label_column', span_keys[0])}"
        raise RowParseError("gold-key", cause, remedy)
    empty_keys = [key for key in keys if parse_nested_cell(record[key]) == []]
    return next((key for key in (*span_keys, *empty_keys) if key in keys), None)


def sample_values(records: Iterable[Mapping[str, Any]], column: str) -> list[Any]:
    """Return the first non-empty values of `column`, with lists in text cells parsed."""
    values = (parse_nested_cell(record.get(column)) for record in records)
    nonempty_values = (value for value in values if value not in (None, "", [], {}))
    return list(islice(nonempty_values, _SAMPLE_VALUE_COUNT))


def find_indicator_columns(records: Sequence[Mapping[str, Any]], task: Task) -> dict[str, str]:
    """Return the label of each column that is named after a label and holds 0/1 values."""
    labels = {
        column: label
        for column in dict.fromkeys(column for record in records for column in record)
        if (label := task.resolve_label(str(column)))
        and _are_booleans(sample_values(records, column))
    }
    return labels if len(labels) >= min(2, len(task.labels)) else {}


def holds_gold(column: str, values: Sequence[Any], task: Task) -> bool:
    """Return whether the non-empty `values` of `column` are gold of `task` or of a base task."""
    key = column.lower()
    is_label_column = _has_label_name(column) and not _METADATA_NAMES.fullmatch(fold_label(column))
    other_tasks = [
        other for other in BASE_TASKS.values() if is_label_column or key in GOLD_KEYS[other.kind]
    ]
    return (
        key in (GOLD_KEYS[task.kind][0], "open_cases")
        or any(
            is_span_list(value) or (key == "paragraphs" and isinstance(value, dict))
            for value in values
        )
        or any(_holds_labels_of(column, values, candidate) for candidate in (task, *other_tasks))
        or (bool(task.resolve_label(column)) and _are_booleans(values))
        or any(_contains_label(value, task) for value in values)
    )


def _contains_label(value: object, task: Task, *, is_nested: bool = False) -> bool:
    """Return whether `value` has a label of `task` in a BIO tag, or within a list or an object."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(_contains_label(item, task, is_nested=True) for item in items)
    if not isinstance(value, str):
        return False
    names = [*_BIO_LABEL.findall(value), *([value[:_MAX_NAME_LENGTH]] if is_nested else [])]
    return any(map(task.resolve_label, names))


def could_hold_gold(column: str, values: Sequence[Any], task: Task) -> bool:
    """Return whether a column that was not read as the gold of `task` may be meant as its gold."""
    if not values or column.lower() in _UNAMBIGUOUS_KEYS:
        return False
    if any(map(is_span_list, values)):
        return task.unit != "article" and column not in GOLD_KEYS["spans"]
    if _has_label_name(column) and not _METADATA_NAMES.fullmatch(fold_label(column)):
        return True
    is_mark_column = all(str(value).strip().lower() in _MARKS for value in values)
    if is_mark_column and task.resolve_label(column):
        return True
    return _holds_labels_of(column, values, task)


def _are_booleans(values: Iterable[Any]) -> bool:
    return None not in map(parse_boolean, values)


def _has_label_name(column: str) -> bool:
    return identify_field(column) in ("label", "labels")


def _holds_labels_of(column: str, values: Sequence[Any], task: Task) -> bool:
    """Return whether most distinct names in `values` are labels of `task`."""
    if not _has_label_name(column) and _are_booleans(values):
        return False  # any flag would match a task whose labels are 0 and 1
    names = _collect_label_names(values)
    return 2 * sum(_is_label_list(name, task) for name in names) > len(names)


@lru_cache(maxsize=4096)
def _is_label_list(name: str, task: Task) -> bool:
    """Return whether `name` is a label of `task`, or a list of labels in one cell."""
    listed_names = filter(None, map(str.strip, re.split("[,;]", name)))
    return bool(task.resolve_label(name)) or all(map(task.resolve_label, listed_names))


def _collect_label_names(values: Iterable[Any]) -> set[str]:
    """Return the distinct label names in gold values of any shape."""
    names: set[str] = set()
    for value in values:
        if is_span_list(value):
            names |= _collect_label_names(extract_span_fields(span).get("label") for span in value)
        elif isinstance(value, dict | list):
            names |= _collect_label_names(value.values() if isinstance(value, dict) else value)
        elif value is not None:
            names.add(str(value)[:_MAX_NAME_LENGTH])
    return names


def infer_record_tasks(records: Sequence[Record], label_column: str | None = None) -> list[Task]:
    """Return the built-in tasks whose gold `records` hold, in `label_column` if it is given."""
    tasks = {task for task in (GENRE, FRAMES) if find_indicator_columns(records[:1], task)}
    columns = tuple(set().union(*records))
    for kind in GOLD_KEYS:
        for column in (
            [label_column] if label_column in columns else _select_gold_keys(columns, kind)
        ):
            values = sample_values(records, column)
            if values and kind in _list_kinds(column, values):
                tasks.update(_find_tasks_with_labels(kind, _collect_label_names(values)))
    return sorted(tasks, key=lambda task: list_task_names().index(task.name))


def _list_kinds(column: str, values: Sequence[Any]) -> tuple[str, ...]:
    """Return the kinds of task whose gold has the shape of `values`."""
    if any(map(is_span_list, values)):
        return ("segments",) if column == "segments" else ("spans",)
    return ("paragraphs",) if isinstance(values[0], dict) else ("genre", "frames")


def _find_tasks_with_labels(kind: str, names: set[str]) -> list[Task]:
    """Return the tasks of `kind` that have all `names` as labels, preferring the base task."""
    base_task = BASE_TASKS.get(kind)
    if base_task and _has_labels(base_task, names):
        return [base_task]
    siblings = (task for task in map(load_builtin_task, list_task_names()) if task.kind == kind)
    tasks = [task for task in siblings if names and _has_labels(task, names)]
    if tasks or not base_task:
        return tasks
    # Reading the gold as the base task reports each unknown label with its line.
    is_gold = base_task.unit != "article" or _holds_labels_of("label", list(names), base_task)
    return [base_task] if is_gold else []


def _has_labels(task: Task, names: set[str]) -> bool:
    if len(task.labels) == 1:  # its aliases would match the labels of any other task
        return names <= set(task.labels)
    return all(_is_label_list(name, task) for name in names)
