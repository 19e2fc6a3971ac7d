"""`Report`: the result of a command, with a method for each output."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import UsageError, quote_value
from checkthat.core.files import StrPath, to_path
from checkthat.reports.content import ReportContent
from checkthat.reports.renderers import csv, html, json, latex, markdown, text
from checkthat.reports.table import Table, concatenate_tables

if TYPE_CHECKING:
    import pandas as pd

RENDERERS = {
    "table": text.render_text,
    "json": json.render_json,
    "csv": csv.render_csv,
    "markdown": markdown.render_markdown,
    "latex": latex.render_latex,
    "html": html.render_html,
}
_FIGURE_FORMATS = ("pdf", "svg", "png")


class Report(ReportContent, Mapping[str, Any]):
    """The result of a command, and a read-only mapping of its JSON: `report["micro"]["f1"]`."""

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __str__(self) -> str:
        return self.render("table")

    def _repr_html_(self) -> str:
        return html.render_fragment(self)

    def render(self, format: str) -> str:
        """Return the report as `table`, `json`, `csv`, `markdown`, `latex` or `html`."""
        if format not in RENDERERS:
            raise UsageError(
                f"unknown format {quote_value(format)}; expected {', '.join(RENDERERS)}"
            )
        return RENDERERS[format](self)

    def print(self, format: str = "table") -> None:
        """Write the report to standard output; on a terminal, `table` gives the compact view."""
        if format == "table" and sys.stdout.isatty():
            from checkthat.reports.renderers.terminal import print_report

            print_report(self)
        else:
            sys.stdout.write(self.render(format))

    def only(self, name: str) -> Self:
        """Return a report of the table with the title `name`, or with those word prefixes.

        >>> score(gold, run).only("technique").render("latex")
        """
        table = self._find_table(str(name))
        rows = table.to_plain_table().to_records()
        return replace(
            self,
            data={"title": self.title, "table": table.title, "rows": rows, "notes": [*self.notes]},
            tables=[table],
            viewer=None,
            summary_tables=(),
            charts=[table] if table.has_chart else self.charts,
        )

    def save_figure(self, path: StrPath, force: bool = False) -> None:
        """Write the report's charts to `path`, a `.pdf`, `.svg` or `.png` file."""
        figure_format = check_figure_path(path, force)
        charts = self.select_charts(path)
        from checkthat.reports.renderers.charts import render_figure

        write_output_file(Path(path), render_figure(charts, figure_format), force)

    def select_charts(self, figure_path: StrPath) -> list[Table]:
        """Return the tables to draw in the figure `figure_path`, or raise if there is none."""
        charts = [table for table in self.charts or self.tables if table.has_chart]
        if not charts:
            raise UsageError(f"cannot write {quote_value(figure_path)}: the report has no chart")
        return charts

    def to_dataframe(self, table: str | None = None) -> pd.DataFrame:
        """Return the table that `table` names as in `only`, or all tables concatenated."""
        import pandas as pd

        if table is None:
            plain_table = concatenate_tables(self.tables)
        else:
            plain_table = self._find_table(table).to_plain_table()
        return pd.DataFrame(list(map(list, plain_table.rows)), columns=list(plain_table.columns))

    def _find_table(self, name: str) -> Table:
        """Return the table titled `name`, else the shortest title that matches all its words."""
        tables: dict[str, Table] = {}
        for table in (*self.tables, *self.charts, *self.summary_tables):
            tables.setdefault(table.title, table)
        exact_matches = [title for title in tables if title.casefold() == name.casefold()]
        matches = exact_matches or [title for title in tables if _has_word_prefixes(title, name)]
        if not matches:
            titles = ", ".join(map(quote_value, tables)) or "none"
            raise UsageError(
                f"unknown table {quote_value(name)}; the report's tables are: {titles}"
            )
        min_word_count = min(len(_split_words(title)) for title in matches)
        matches = [title for title in matches if len(_split_words(title)) == min_word_count]
        if len(matches) > 1:
            titles = ", ".join(map(quote_value, matches))
            raise UsageError(
                f"the table name {quote_value(name)} is ambiguous; it matches {titles}"
            )
        return tables[matches[0]]


def check_figure_path(path: StrPath, force: bool) -> str:
    """Check that a figure can be written to `path`, and return the format of its suffix."""
    figure_format = to_path(path).suffix.lower().removeprefix(".")
    if figure_format not in _FIGURE_FORMATS:
        raise UsageError(f"expected a .pdf, .svg or .png figure path; got {quote_value(path)}")
    check_output_files([Path(path)], force)
    return figure_format


def _has_word_prefixes(title: str, query: str) -> bool:
    words, prefixes = _split_words(title), _split_words(query)
    matched = [any(word.startswith(prefix) for word in words) for prefix in prefixes]
    return bool(matched) and all(matched)


def _split_words(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", title.casefold())
