"""The content of a report, which is the input of every renderer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from checkthat.reports.table import Table

if TYPE_CHECKING:
    from checkthat.reports.renderers.viewer import ViewerData


@dataclass(frozen=True)
class ReportContent:
    """The fields of a `Report`.

    `data` is the JSON output, and `ok` is false if validation rejected the input. A terminal and
    a notebook display `summary_tables` if there are any; a figure and an HTML page draw `charts`.
    Neither has to be a subset of `tables`. `viewer` holds the articles of the HTML page.
    A note that ends in a line break is preformatted text.
    """

    title: str
    data: Mapping[str, Any] = field(repr=False)
    tables: Sequence[Table] = field(default=(), repr=False)
    notes: Sequence[str] = field(default=(), repr=False)
    ok: bool = True
    viewer: ViewerData | None = field(default=None, repr=False)
    summary_tables: Sequence[Table] = field(default=(), repr=False)
    charts: Sequence[Table] = field(default=(), repr=False)

    def split_tables(self) -> tuple[list[Table], list[Table]]:
        """Split the non-empty `tables` into `(main tables, detail tables)`.

        The detail tables are those after the one that has the title of the last summary table.
        """
        tables = [table for table in self.tables if table.rows]
        for count, table in enumerate(tables, 1):
            if self.summary_tables and table.title == self.summary_tables[-1].title:
                return tables[:count], tables[count:]
        return tables, []
