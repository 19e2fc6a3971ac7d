"""The heatmap colors and bar scales that the terminal, HTML and chart renderers share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from checkthat.reports.table import BarChart, Table

type ColorPair = tuple[str, str]
"""The foreground and the background color of a cell."""

_PAGE_PALETTE = [
    *(("#111111", color) for color in ("#f3f7fc", "#d7e7f7", "#afd0f0", "#87b6e6", "#5f9bd9")),
    *(("#ffffff", color) for color in ("#2b6cb8", "#0b4a94")),
]


class Bar(NamedTuple):
    """The ends of a bar and its value. A plain bar extends from zero to its value."""

    low: float
    value: float
    high: float


class BarScale:
    """The `bars` of a table by row index, and the range `low` to `high` that contains them."""

    def __init__(self, table: Table, chart: BarChart):
        cells = [row[table.columns.index(chart.column)] for row in table.cells]
        intervals = [cell.interval for cell in cells]
        if chart.low and chart.high:
            bounds = zip(table.get_column(chart.low), table.get_column(chart.high), strict=True)
            intervals = [None if low is None else (low, high) for low, high in bounds]
        self.has_intervals = bool(chart.low) or any(intervals)
        self.bars: dict[int, Bar] = {}
        for index, value in enumerate(table.get_column(chart.column)):
            if value is not None:
                origin = value if self.has_intervals else 0
                low, high = intervals[index] or sorted((origin, value))
                self.bars[index] = Bar(low, value, high)
        values = [value for bar in self.bars.values() for value in bar]
        if chart.limit:
            values.append(chart.limit)
        self.low, high = min(values, default=0), max(values, default=0)
        self.high = high if high > self.low else self.low + 1

    def to_fraction(self, value: float) -> float:
        """Return the position of `value` on the scale, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


def compute_heatmap_colors(
    table: Table, palette: Sequence[ColorPair] = _PAGE_PALETTE
) -> dict[tuple[int, int], ColorPair]:
    """Map `(row index, column index)` to colors; `palette` spans zero to the largest value."""
    values = {
        (row_index, index): max(cell.value, 0)
        for row_index, row in enumerate(table.cells)
        for index, cell in enumerate(row)
        if table.columns[index] in table.heatmap_columns and isinstance(cell.value, int | float)
    }
    maximum, last_index = max(values.values(), default=0) or 1, len(palette) - 1
    return {key: palette[round(value / maximum * last_index)] for key, value in values.items()}


def abbreviate_score(text: str) -> str:
    """Shorten the scores in `text` by one character: `0.336` to `.336`, `1.000` to `1.00`."""
    return re.sub(r"\b0(?=\.\d\d)|(?<=\b1\.0)0(?=0*\b)", "", text)
