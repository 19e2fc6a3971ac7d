"""The lines of delimited text that are not rows: headers and titles."""

import re
from collections.abc import Sequence

from checkthat.core.errors import find_nearest, quote_value
from checkthat.core.tasks import Task
from checkthat.core.text import fold_label, is_number
from checkthat.formats.columns import (
    DeclaredColumns,
    find_declared_columns,
    is_run_header,
    reject_ambiguous_columns,
    resolve_run_columns,
)
from checkthat.formats.context import FatalParseError
from checkthat.formats.delimited import Line
from checkthat.formats.fields import PADDING, LabelResolver
from checkthat.formats.tsv_layouts import Layout

_LABEL_FIELDS = {"label", "labels"}


def resolve_header(
    cells: list[str], layout: Layout, labels: LabelResolver, declared: DeclaredColumns
) -> list[str] | None:
    """Return the field of each column if `cells` are a header, else None.

    A column without a field has an empty string. Unknown columns hold the missing columns of
    `layout`, if there are equally many of both.
    """
    if not cells[0] and cells[1:] == [str(number) for number in range(len(cells) - 1)]:
        return ["", *layout.columns, "score", *[""] * len(cells)][: len(cells)]  # from pandas
    has_declared_name = any(find_declared_columns(cells[:200], name) for name, _ in declared)
    is_declared = has_declared_name and len(cells) > 1
    if not is_declared and (not is_run_header(cells) or any(map(labels.find_label, cells[:10]))):
        return None
    reject_ambiguous_columns(tuple(cells), declared)
    columns = resolve_run_columns(tuple(cells), declared)
    if "length" in columns and "end" in layout.columns and "end" not in columns:
        cause = f"the header has the column {quote_value(columns['length'])}, but no end offset"
        raise FatalParseError(cause, "replace the length by start + length, named end")
    for name in columns.values():
        if cells.count(name) > 1:
            raise FatalParseError(f"duplicate column {quote_value(name)}", "rename one")
    field_by_name = {name: field for field, name in columns.items()}
    fields = [field_by_name.get(cell, "") for cell in cells]
    present = columns.keys() | (_LABEL_FIELDS if columns.keys() & _LABEL_FIELDS else set())
    required = ("labels" if role == "spans" else role for role in layout.columns)
    missing = [field for field in required if field not in (*present, "text", "groups")]
    unknown_indices = [index for index, cell in enumerate(cells) if cell and not fields[index]]
    if len(unknown_indices) == len(missing):
        for index, field in zip(unknown_indices, missing, strict=True):
            fields[index] = field
    return fields


def has_layout_order(fields: Sequence[str], layout: Layout) -> bool:
    """Return whether a header's `fields` are the columns of `layout`, and optionally a score."""
    expected = (*layout.columns, "score")[: len(fields)]
    return [field.rstrip("s") for field in fields] == [field.rstrip("s") for field in expected]


def is_title(line: Line, task: Task, layout: Layout) -> bool:
    """Return whether `line`, above the first row, is free text and cannot be a malformed row."""
    cells = line.cells
    words = f"_{fold_label(re.sub('[,;]', ' ', ' '.join(cells)))}_"
    if any(f"_{fold_label(label)}_" in words for label in task.labels):
        return False
    if "\t" in line.text.rstrip(PADDING) or (len(cells) == 1 and line.text.endswith("\t")):
        # A spreadsheet pads a title with tabs, as a row of frames pads an id, which has no space.
        return len(cells) == 1 and (" " in cells[0] or task.kind != "frames")
    if any(find_nearest(cell, task.labels) for cell in cells[1:4]):
        return False
    if "start" in layout.columns:
        return len(cells) < 3 or sum(map(is_number, cells[1:])) < 2
    if task.numbered and len(cells) == 2 and cells[1].isdigit():
        return not re.search("[0-9]", cells[0])
    return not re.fullmatch(r"\S*[0-9]\S*", cells[0])
