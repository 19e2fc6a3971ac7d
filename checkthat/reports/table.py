"""The table of a report: its values, and the hints by which renderers display them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, Self

from checkthat.core.text import escape_control_characters

CellValue = str | int | float | None


class StyledCell(NamedTuple):
    """A cell value with formatting.

    `mark` is a symbol such as `†` that the table's caption explains. `sd` is displayed as `± sd`,
    and `interval` as `[low, high]`. `link` holds the viewer filters that the cell links to on an
    HTML page. `digits` overrides the table's number of decimal digits.
    """

    value: CellValue
    bold: bool = False
    mark: str = ""
    sd: float | None = None
    link: Mapping[str, str] | None = None
    interval: tuple[float, float] | None = None
    digits: int | None = None


Cell = CellValue | StyledCell


class BarChart(NamedTuple):
    """A bar for each row's value in `column`, drawn against `limit` if one is given.

    The bars are intervals if `low` and `high` name columns, or if the cells have intervals.
    A figure sorts them by value if `sort` is true, and labels them with `annotation_column`.
    """

    column: str
    low: str | None = None
    high: str | None = None
    limit: float | None = None
    annotation_column: str | None = None
    sort: bool = True


class LineChart(NamedTuple):
    """A plot of each of `columns` against the table's first column, with a line per row group.

    A row with text in `marker_column` is drawn as a single marker with that text as its legend.
    `limit` applies to the last of `columns`. Empty cells are skipped.
    """

    columns: Sequence[str]
    marker_column: str | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Table:
    """Rows of cells under named columns.

    If `row_template` is set, text output formats each row with it instead of drawing a grid.
    `groups` holds a group name for each row; a group's first row is its heading if the row's
    first cell equals that name. `heatmap_columns` are shaded by value.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    digits: int = 4
    row_template: str | None = None
    caption: str = ""
    groups: Sequence[str] = ()
    heatmap_columns: Collection[str] = ()
    bar_chart: BarChart | None = None
    line_chart: LineChart | None = None

    @classmethod
    def from_records(
        cls,
        title: str,
        columns: Sequence[str],
        records: Mapping[str, Mapping[str, Any]],
        **options: Any,
    ) -> Self:
        """Build a row per record: its key, then as many of its values as `columns` has room for."""
        rows = [[name, *record.values()][: len(columns)] for name, record in records.items()]
        return cls(title, columns, rows, **options)

    @property
    def cells(self) -> list[list[StyledCell]]:
        """The rows, with every cell as a `StyledCell`."""
        return [list(map(_to_styled_cell, row)) for row in self.rows]

    @property
    def numeric_flags(self) -> list[bool]:
        """For each column, whether it contains no string."""
        return [
            not any(isinstance(_to_styled_cell(row[index]).value, str) for row in self.rows)
            for index in range(len(self.columns))
        ]

    @property
    def formatted_rows(self) -> list[list[str]]:
        """The rows as single-line strings, rounded and with their marks."""
        return [
            [self.format_cell(cell) + to_single_line(cell.mark) for cell in row]
            for row in self.cells
        ]

    @property
    def has_chart(self) -> bool:
        """Whether the table has rows and a chart specification."""
        return bool(self.rows and (self.bar_chart or self.heatmap_columns or self.line_chart))

    def format_cell(self, cell: Cell) -> str:
        """Return `cell` as a single-line string, rounded and without its mark."""
        cell = _to_styled_cell(cell)
        if cell.value is None or isinstance(cell.value, str):
            return to_single_line(cell.value or "")
        float_format = f".{cell.digits or self.digits}f"
        text = format(cell.value, float_format if isinstance(cell.value, float) else ",")
        if cell.sd is not None:
            text += f" ± {cell.sd:{float_format}}"
        if cell.interval:
            text += f" [{cell.interval[0]:{float_format}}, {cell.interval[1]:{float_format}}]"
        return text

    def get_column(self, name: str) -> list[Any]:
        """Return the values of the column `name`."""
        index = self.columns.index(name)
        return [_to_styled_cell(row[index]).value for row in self.rows]

    def iter_groups(self) -> Iterator[tuple[str, list[int]]]:
        """Yield `(heading, row indices)` per group; `heading` is empty if a row provides it."""
        names = self.groups or [""] * len(self.rows)
        for name, members in groupby(range(len(names)), names.__getitem__):
            indices = list(members)
            yield "" if self.is_group_heading(indices[0]) else to_single_line(name), indices

    def is_group_heading(self, index: int) -> bool:
        """Return whether the row at `index` is the heading of its group."""
        if not self.groups or (index and self.groups[index - 1] == self.groups[index]):
            return False
        return _to_styled_cell(self.rows[index][0]).value == self.groups[index]

    def drop_empty_columns(self) -> Self:
        """Return the table without the empty columns that its bar chart does not use."""
        required, formatted_rows = {self.columns[0], *(self.bar_chart or ())}, self.formatted_rows
        indices = [
            index
            for index, name in enumerate(self.columns)
            if name in required or any(row[index] for row in formatted_rows)
        ]
        rows = [[row[index] for index in indices] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows)

    def drop_intervals(self) -> Self:
        """Return the table without the intervals of its cells."""
        rows = [[cell._replace(interval=None) for cell in row] for row in self.cells]
        return replace(self, rows=rows)

    def to_records(self) -> list[dict[str, CellValue]]:
        """Return each row as a dictionary, with extra keys for group, sd, interval and mark."""
        records = []
        for index, row in enumerate(self.cells):
            record: dict[str, CellValue] = {"group": self.groups[index]} if self.groups else {}
            for name, cell in zip(self.columns, row, strict=True):
                record[name] = cell.value
                if cell.sd is not None:
                    record[f"{name} sd"] = cell.sd
                if cell.interval:
                    record[f"{name} low"], record[f"{name} high"] = cell.interval
                if cell.mark:
                    record[f"{name} mark"] = cell.mark
            records.append(record)
        return records

    def to_plain_table(self) -> Table:
        """Return a table of unstyled values, with a column for each key of `to_records`."""
        records = self.to_records()
        columns = list(dict.fromkeys([*self.columns, *(key for row in records for key in row)]))
        return Table(self.title, columns, [list(map(record.get, columns)) for record in records])


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return one plain table of all rows, with their table's title in the first column."""
    tables = [table.to_plain_table() for table in tables]
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    rows = [
        [table.title, *map(record.get, columns)]
        for table in tables
        for record in table.to_records()
    ]
    return Table("", ["table", *columns], rows)


def to_single_line(text: str) -> str:
    """Escape the control characters of `text`, and replace line breaks and tabs with spaces."""
    return escape_control_characters(text).replace("\n", " ").replace("\t", " ")


def _to_styled_cell(cell: Cell) -> StyledCell:
    return cell if isinstance(cell, StyledCell) else StyledCell(cell)
