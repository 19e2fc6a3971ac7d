"""The CSV renderer."""

import csv
import io

from checkthat.reports.content import ReportContent
from checkthat.reports.table import Cell, concatenate_tables, to_single_line


def render_csv(report: ReportContent) -> str:
    """Return all tables of `report` as one CSV table, unrounded."""
    table, buffer = concatenate_tables(report.tables), io.StringIO()
    rows = (map(_escape_formula, row) for row in (table.columns, *table.rows))
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def _escape_formula(cell: Cell) -> Cell:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate as a formula."""
    if not isinstance(cell, str):
        return cell
    text = to_single_line(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
