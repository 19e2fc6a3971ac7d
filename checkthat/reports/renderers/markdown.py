"""The Markdown renderer."""

import re
from collections.abc import Iterable

from checkthat.core.text import escape_control_characters
from checkthat.reports.content import ReportContent
from checkthat.reports.table import StyledCell, Table, to_single_line

# An underscore between letters is not markup, so label names stay unescaped.
_MARKUP_PATTERN = r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])"
_HTML_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render_markdown(report: ReportContent) -> str:
    """Return a heading and a pipe table for each table of `report`, then its notes."""
    blocks = [f"# {_escape_text(report.title)}"]
    for table in report.tables:
        heading = f"## {_escape_text(table.title)}"
        blocks += [heading, _format_table(table), _escape_text(table.caption)]
    return "\n\n".join(filter(None, [*blocks, *map(_format_note, report.notes)])) + "\n"


def _format_note(note: str) -> str:
    if not note.endswith("\n"):
        return _escape_text(note)
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", note))])
    return f"{fence}\n{escape_control_characters(note)}{fence}"


def _format_table(table: Table) -> str:
    delimiter_row = "|" + "".join("---:|" if flag else "---|" for flag in table.numeric_flags)
    lines, cells = [_join_cells(map(_escape_text, table.columns)), delimiter_row], table.cells
    for heading, indices in table.iter_groups():
        if heading:
            padding = [""] * (len(table.columns) - 1)
            lines.append(_join_cells([f"*{_escape_text(heading)}*", *padding]))
        for index in indices:
            bold = table.is_group_heading(index)
            lines.append(_join_cells(_format_cell(table, cell, bold) for cell in cells[index]))
    return "\n".join(lines)


def _format_cell(table: Table, cell: StyledCell, bold: bool) -> str:
    text = _escape_text(table.format_cell(cell))
    if text and (cell.bold or bold):
        text = f"**{text}**"
    return text + _escape_text(cell.mark)


def _join_cells(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _escape_text(text: str) -> str:
    return re.sub(_MARKUP_PATTERN, r"\\\g<0>", to_single_line(text)).translate(_HTML_ENTITIES)
