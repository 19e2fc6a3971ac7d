"""The plain-text renderer, and the column layout that it shares with the terminal renderer.

The layout does not use `rich.table`, whose import would slow the start-up of `score` noticeably.
"""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from checkthat.core.errors import format_option
from checkthat.core.text import escape_control_characters
from checkthat.reports.content import ReportContent
from checkthat.reports.table import Table, to_single_line

type StyledLine = list[tuple[str, str]]
"""The `(text, style)` segments of one output line."""

_LINE_WIDTH = 80
_MAX_CELL_WIDTH = 44


class Column(NamedTuple):
    """A formatted column. `styles` maps row indices to styles; `gap` spaces precede the column."""

    header: str
    cells: Sequence[str]
    styles: Mapping[int, str]
    right_aligned: bool = False
    gap: int = 2

    @property
    def width(self) -> int:
        """The width in terminal cells, without the gap."""
        texts = (self.header, *self.cells)
        return max(_measure_text(line) for text in texts for line in _wrap_cell(text))


def render_text(report: ReportContent) -> str:
    """Return every table and note of `report` as plain text, 80 columns wide.

    If the report has detail tables, they come first, so that the text ends on a short view:
    the main tables, the titles of the detail tables, the notes and the report's title.
    """
    main_tables, detail_tables = report.split_tables()
    lines = [to_single_line(report.title)]
    for table in (*detail_tables, *main_tables):
        lines += _format_table(table)
    notes = list(report.notes)
    if detail_tables:
        titles = ", ".join(table.title.lower() for table in detail_tables)
        notes = [f"Above, or alone with {format_option('table')}: {titles}", *notes, report.title]
    if notes:
        lines += ["", *(line for note in notes for line in format_note(note, _LINE_WIDTH))]
    return "".join(line.rstrip(" ") + "\n" for line in lines)


def _format_table(table: Table) -> list[str]:
    lines = ["", to_single_line(table.title)]
    if table.row_template:
        lines += format_template_rows(table)
    else:
        table = table.drop_empty_columns()
        for index, columns in enumerate(split_columns(build_columns(table), _LINE_WIDTH)):
            if index:
                lines.append("")
            lines += [*format_header(columns), "─" * measure_columns(columns)]
            lines += map(_strip_styles, format_body(table, columns))
    return [*lines, *wrap_text(table.caption, _LINE_WIDTH)]


def wrap_text(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap `text` at whitespace only, so that paths and options are never split."""
    return textwrap.wrap(
        to_single_line(text),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def format_note(note: str, width: int) -> list[str]:
    """Wrap `note` to `width`; return a preformatted note unchanged, between blank lines."""
    if note.endswith("\n"):
        return ["", *escape_control_characters(note).split("\n")]
    return wrap_text(note, width)


def format_template_rows(table: Table) -> list[str]:
    """Return each row formatted with `table.row_template`."""
    records = (dict(zip(table.columns, row, strict=True)) for row in table.formatted_rows)
    return [(table.row_template or "").format_map(record) for record in records]


def build_columns(table: Table) -> list[Column]:
    """Format the columns of `table`. Marks are padded, so that digits stay aligned."""
    columns, rows = [], table.cells
    heading_indices = set(filter(table.is_group_heading, range(len(rows))))
    for index, (name, is_numeric) in enumerate(
        zip(table.columns, table.numeric_flags, strict=True)
    ):
        marks = [to_single_line(row[index].mark) for row in rows]
        mark_width = max(map(len, marks), default=0) if is_numeric else 0
        texts, styles = [], {}
        for row_index, row in enumerate(rows):
            text = table.format_cell(row[index]) + marks[row_index].ljust(mark_width)
            is_heading = row_index in heading_indices
            if index == 0 and table.groups and table.groups[row_index] and not is_heading:
                text = " " + text
            if row[index].bold or is_heading:
                styles[row_index] = "bold"
            texts.append(text)
        header = to_single_line(name) + " " * mark_width
        columns.append(Column(header, texts, styles, is_numeric, gap=2 if index else 0))
    return columns


def measure_columns(columns: Sequence[Column]) -> int:
    """Return the total width of `columns`, gaps included."""
    return sum(column.gap + column.width for column in columns)


def split_columns(columns: Sequence[Column], width: int) -> list[list[Column]]:
    """Split `columns` into chunks that fit `width`. Every chunk repeats the key columns.

    The key is the first column, or the first two if text follows a number, as in rank and team.
    """
    key_count = 2 if [column.right_aligned for column in columns[:2]] == [True, False] else 1
    chunks = [list(columns[:key_count])]
    for column in columns[key_count:]:
        if len(chunks[-1]) > key_count and measure_columns([*chunks[-1], column]) > width:
            chunks.append(list(columns[:key_count]))
        chunks[-1].append(column)
    return chunks


def format_header(columns: Sequence[Column]) -> list[str]:
    """Return the header lines of `columns`, aligned at the bottom."""
    headers = [_wrap_cell(column.header)[::-1] for column in columns]
    lines = _format_row(columns, [column.width for column in columns], headers, row_index=-1)
    return list(map(_strip_styles, lines))[::-1]


def format_body(table: Table, columns: Sequence[Column]) -> Iterator[StyledLine]:
    """Yield the lines of the rows of `columns`, with the group headings of `table`."""
    widths = [column.width for column in columns]
    for heading, indices in table.iter_groups():
        if heading:
            yield [(heading, "bold")]
        for index in indices:
            cells = [_wrap_cell(column.cells[index]) for column in columns]
            yield from _format_row(columns, widths, cells, index)


def _format_row(
    columns: Sequence[Column], widths: Sequence[int], cells: list[list[str]], row_index: int
) -> Iterator[StyledLine]:
    for texts in zip_longest(*cells, fillvalue=""):
        line: StyledLine = []
        for column, width, text in zip(columns, widths, texts, strict=True):
            padding = " " * (width - _measure_text(text))
            padded = padding + text if column.right_aligned else text + padding
            line += [(" " * column.gap, ""), (padded, column.styles.get(row_index, ""))]
        yield line


def _strip_styles(line: StyledLine) -> str:
    return "".join(text for text, _ in line)


def _wrap_cell(text: str) -> list[str]:
    if len(text) <= _MAX_CELL_WIDTH:
        return text.split("\n")
    return textwrap.wrap(text, _MAX_CELL_WIDTH) or [""]


def _measure_text(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
