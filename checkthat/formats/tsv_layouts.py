"""Layouts of delimited rows: their columns and separators, and how they are written."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from checkthat.core.errors import CheckThatError, quote_value
from checkthat.core.records import Row
from checkthat.core.run import Entry
from checkthat.core.tasks import Task
from checkthat.formats.context import RowParseError
from checkthat.formats.fields import parse_id

SPAN_COLUMNS = ("id", "label", "start", "end")

_ROW_INDICES = {"id": 0, "label": 1, "labels": 1, "start": 2, "end": 3, "paragraph": 4}
_DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}


@dataclass(frozen=True)
class Layout:
    """The `columns` of a row, as roles of a task file, and its separators.

    `labels` lists all labels of a key, and `label` takes one row for each. With `is_boolean`,
    `labels` is `true` or `false`: whether the task's only label applies.
    """

    columns: tuple[str, ...]
    label_separator: str = ","
    is_boolean: bool = False
    header: tuple[str, ...] = ()
    delimiter: str = "\t"
    inclusive_end: bool = False

    @property
    def group_separator(self) -> str:
        """The separator within the `groups` cell."""
        return "," if self.label_separator == "\t" else self.label_separator

    def describe(self) -> str:
        """Return a one-line description of a file in this layout."""
        names = list(self.columns)
        if self.is_boolean:
            names[-1] = "true or false"
        if self.inclusive_end:
            names = ["inclusive end" if name == "end" else name for name in names]
        header = f"the header {', '.join(self.header)}" if self.header else "no header"
        return (
            f"{_DELIMITER_NAMES[self.delimiter]}-separated rows with {header}: {', '.join(names)}"
        )

    def format_rows(self, entries: Iterable[Entry], *, scored: bool = False) -> str:
        """Return tab-separated rows for `entries`, in a layout whose columns are all in `Row`.

        With `scored`, each row has one label, and its score in an additional column.
        """
        placeholders = [f"{{{_ROW_INDICES[name]}}}" for name in self.columns]
        format_line = (
            "\t".join([*placeholders, "{5!r}"] if scored else placeholders) + "\n"
        ).format
        lines = []
        for entry in entries:
            lines += [format_line(*row) for row in self._merge_rows(entry, scored)]
        text = "".join(lines)
        return text.replace("\t\n", "\n") if self.label_separator == "\t" else text

    def _merge_rows(self, entry: Entry, scored: bool = False) -> list[Row]:
        """Return one row per output line. The label of a merged row is its `labels` cell."""
        key, rows, _ = entry
        try:
            parse_id(key.article, strict=True)
        except RowParseError as error:
            raise CheckThatError(
                f"cannot write the id {quote_value(key.article)} in delimited rows; write a table"
                " or JSON Lines, or change the id"
            ) from error
        if scored or "labels" not in self.columns:
            return rows
        if self.is_boolean:
            return [key.make_row("true" if rows else "false")]
        return [key.make_row(self.label_separator.join(row.label for row in rows))]

    def format_upload(self, task: Task, entries: Iterable[Entry]) -> str:
        """Return the upload of `task` for `entries`, with the header if the layout has one."""
        is_plain = self.delimiter == "\t" and not self.header and not self.inclusive_end
        if is_plain and _ROW_INDICES.keys() >= set(self.columns):
            return self.format_rows(entries)
        lines: list[Sequence[str]] = [self.header] if self.header else []
        for entry in entries:
            lines += self._iter_cells(task, entry)
        if self.delimiter == "\t":
            return "".join("\t".join(cells) + "\n" for cells in lines)
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self.delimiter, lineterminator="\n").writerows(lines)
        return buffer.getvalue()

    def _iter_cells(self, task: Task, entry: Entry) -> Iterator[list[str]]:
        """Yield the cells of each line for `entry`."""
        rows = self._merge_rows(entry)
        spans = [(row.start, row.end - self.inclusive_end) for row in entry.rows]
        if "spans" in self.columns:
            rows = [entry.key.make_row("")]
        for row in rows:
            labels = [row.label] if "label" in self.columns else [row.label for row in entry.rows]
            values = {
                "id": row.article,
                "label": row.label,
                "labels": row.label,
                "start": row.start,
                "end": row.end - self.inclusive_end,
                "paragraph": row.paragraph,
                "spans": spans,
                "groups": self.group_separator.join(list_groups(task, labels)),
                "text": _slice_text(entry.text or "", row) if "text" in self.columns else "",
            }
            cells = [str(values[name]) for name in self.columns]
            if self.label_separator == self.delimiter:  # each label is a cell
                cells[-1:] = labels
            yield cells


def list_groups(task: Task, labels: Iterable[str]) -> list[str]:
    """Return the distinct groups of `labels` in `task`, in order of first occurrence."""
    group_by_label = task.group_by_label
    return list(dict.fromkeys(filter(None, map(group_by_label.get, labels))))


def _slice_text(text: str, row: Row) -> str:
    """Return the part of `text` that `row` labels, with spaces for tabs and line breaks."""
    if row.paragraph:
        text = "".join(text.split("\n")[row.paragraph - 1 : row.paragraph])
    return re.sub(r"[\t\r\n]", " ", text[row.start : row.end or None])


def get_default_layout(task: Task) -> Layout:
    """Return the layout for the unit of `task`, which is also that of its scored runs."""
    if task.unit == "span":
        return Layout(SPAN_COLUMNS)
    if task.unit == "article":
        return Layout(("id", "labels"))
    if task.numbered:
        return Layout(("id", "paragraph", "labels"))
    return Layout(("id", "start", "end", "labels"), "\t")


def get_declared_layout(task: Task) -> Layout:
    """Return the layout that the `columns` of `task` and their companion keys declare."""
    separator = task.label_separator or get_default_layout(task).label_separator
    if not task.label_separator and (task.columns[-1] != "labels" or task.delimiter != "\t"):
        separator = ";" if task.delimiter == "," else ","
    return Layout(task.columns, separator, False, task.header, task.delimiter, task.inclusive_end)
