"""Diagnostics as the JSON and the table of a report."""

from typing import Any

from checkthat.core.diagnostics import MAX_SHOWN_PER_CODE, Diagnostics, Severity
from checkthat.core.errors import format_option
from checkthat.reports.table import Cell, Table

_COLUMNS = ("place", "severity", "code", "cause", "remedy")
_ROW_TEMPLATE = "{place}: {severity}: {cause}; {remedy} (code: {code})"


def serialize_diagnostics(diagnostics: Diagnostics) -> list[dict[str, Any]]:
    """Return every stored diagnostic as a dictionary."""
    return [diagnostic._asdict() for group, _ in diagnostics.iter_groups() for diagnostic in group]


def build_diagnostics_table(title: str, diagnostics: Diagnostics, *severities: Severity) -> Table:
    """Return the first diagnostics of each code in `severities`, and the count of the rest."""
    rows: list[list[Cell]] = []
    for group, count in diagnostics.iter_groups(*severities):
        first, listed = group[0], group[: 2 * MAX_SHOWN_PER_CODE]
        for diagnostic in listed:
            rows.append([diagnostic.location, *(getattr(diagnostic, key) for key in _COLUMNS[1:])])
        if count > len(listed):
            cause = f"{count - len(listed):,} more with this code"
            remedy = f"{format_option('format', 'json')} lists more"
            rows.append([first.file, first.severity, first.code, cause, remedy])
    return Table(title, _COLUMNS, rows, row_template=_ROW_TEMPLATE)
