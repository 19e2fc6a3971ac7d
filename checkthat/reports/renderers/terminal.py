"""The terminal renderer: a compact view with heatmaps and bars, and the title last."""

from collections.abc import Iterator, Mapping

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from checkthat.core.errors import format_option
from checkthat.reports.content import ReportContent
from checkthat.reports.renderers import text as layout
from checkthat.reports.renderers.scales import (
    Bar,
    BarScale,
    ColorPair,
    abbreviate_score,
    compute_heatmap_colors,
)
from checkthat.reports.renderers.text import Column, StyledLine, measure_columns, wrap_text
from checkthat.reports.table import BarChart, Table, to_single_line

_MIN_BAR_WIDTH, _PREFERRED_BAR_WIDTH, _MAX_BAR_WIDTH = 6, 14, 30
_BAR_STYLE = "color(37)"
_PALETTE = [  # ANSI-256 colors that are legible in dark and light themes
    ("default", "default"),
    *(("color(231)", f"color({background})") for background in (60, 24, 30)),
    *(("color(16)", f"color({background})") for background in (36, 78, 149, 227)),
]
_SEVERITY_STYLES = {"error": "red", "untidy": "yellow", "warning": "yellow"}


def print_report(report: ReportContent) -> None:
    """Print the compact view of `report`. Text is passed as segments, never parsed as markup."""
    console = Console()
    segments = []
    for line in format_compact_view(report, console.width):
        segments += [Segment(text, Style.parse(style or "none")) for text, style in line]
        segments.append(Segment.line())
    console.print(Segments(segments), crop=False)


def format_compact_view(report: ReportContent, width: int) -> Iterator[StyledLine]:
    """Yield the lines of the compact view of `report` for a terminal of `width` columns."""
    tables = [table for table in report.summary_tables or report.tables if table.rows]
    for table in tables:
        yield [(to_single_line(table.title), "bold cyan")]
        format_rows = _format_template_rows if table.row_template else _format_grid
        yield from format_rows(table, width)
        yield from _format_paragraph(table.caption, width, "dim")
        yield []
    titles = {table.title for table in tables}
    omitted = [table.title for table in report.tables if table.rows and table.title not in titles]
    if omitted:
        hint = f"More with {format_option('table')}: {', '.join(omitted).lower()}"
        yield from _format_paragraph(hint, width, "dim")
    for note in report.notes:
        is_signature = len(note.split()) == 1
        for line in layout.format_note(note, width):
            yield [(line, "dim" if is_signature else "")]
    yield from _format_paragraph(report.title, width, "bold" if report.ok else "bold red")


def _format_paragraph(text: str, width: int, style: str) -> list[StyledLine]:
    return [[(line, style)] for line in wrap_text(text, width)]


def _format_template_rows(table: Table, width: int) -> Iterator[StyledLine]:
    for text, record in zip(layout.format_template_rows(table), table.to_records(), strict=True):
        severity = str(record.get("severity"))
        for line in wrap_text(text, width, "  "):
            before, keyword, after = line.partition(f"{severity}:")
            yield [(before, ""), (keyword, _SEVERITY_STYLES.get(severity, "")), (after, "")]


def _format_grid(table: Table, width: int) -> Iterator[StyledLine]:
    table = table.drop_empty_columns()
    columns, chart = layout.build_columns(table), table.bar_chart
    colors = compute_heatmap_colors(table, _PALETTE)
    for index, name in enumerate(table.columns):
        follows_heatmap = index > 0 and table.columns[index - 1] in table.heatmap_columns
        if name in table.heatmap_columns:
            row_colors = {row: pair for (row, column), pair in colors.items() if column == index}
            columns[index] = _shade_column(columns[index], row_colors, 0 if follows_heatmap else 1)
        elif follows_heatmap:
            columns[index] = columns[index]._replace(gap=1)
    reserved_width = _PREFERRED_BAR_WIDTH if chart and not table.heatmap_columns else 0
    if measure_columns(columns) + reserved_width > width:
        columns = list(map(_wrap_header, columns))
    for chunk_index, chunk in enumerate(layout.split_columns(columns, width)):
        free_width = width - measure_columns(chunk)
        has_bar_values = chart and columns[table.columns.index(chart.column)] in chunk
        if chart and has_bar_values and free_width > _MIN_BAR_WIDTH:
            gap = 2 if free_width > _PREFERRED_BAR_WIDTH else 1
            bar_column = _build_bar_column(table, chart, min(free_width - gap, _MAX_BAR_WIDTH))
            chunk.append(bar_column._replace(gap=gap))
        if chunk_index:
            yield []
        *upper_lines, last_line = layout.format_header(chunk)
        yield from ([(line, "")] for line in upper_lines)
        yield [(last_line, "underline")]
        yield from layout.format_body(table, chunk)


def _wrap_header(column: Column) -> Column:
    """Wrap the header of `column` to the width of its widest cell or header word."""
    width = max([1, *map(len, column.cells), *map(len, column.header.split())])
    if len(column.header) <= width:
        return column
    return column._replace(header="\n".join(wrap_text(column.header, width)))


def _shade_column(column: Column, row_colors: Mapping[int, ColorPair], gap: int) -> Column:
    """Return `column` with background colors and abbreviated scores."""
    cells = [f" {abbreviate_score(text)}" for text in column.cells]
    styles = {
        row: f"{column.styles.get(row, '')} {foreground} on {background}"
        for row, (foreground, background) in row_colors.items()
    }
    return Column(f" {column.header}", cells, styles, right_aligned=True, gap=gap)


def _build_bar_column(table: Table, chart: BarChart, width: int) -> Column:
    """Return a column of bars, with the range of their scale as its header."""
    scale = BarScale(table, chart)
    cells, styles = [""] * len(table.rows), dict.fromkeys(scale.bars, _BAR_STYLE)
    for row, bar in scale.bars.items():
        if scale.has_intervals:
            cells[row] = _draw_interval(bar, scale, width)
        elif chart.limit:
            cells[row] = _draw_gauge(bar.value / chart.limit, width)
            styles[row] = "red" if bar.value > chart.limit else "green"
        else:
            cells[row] = _draw_bar(bar, scale, width)
    if chart.limit:
        headers = [f"of the limit, {table.format_cell(chart.limit)}", "of the limit", "limit"]
    else:
        low, high = (
            abbreviate_score(table.format_cell(end or 0)) for end in (scale.low, scale.high)
        )
        headers = [f"{low} {high.rjust(width - len(low) - 1)}", ""]
    return Column(next(header for header in headers if len(header) <= width), cells, styles)


def _draw_bar(bar: Bar, scale: BarScale, width: int) -> str:
    start = round(scale.to_fraction(bar.low) * width)
    length = max(scale.to_fraction(bar.high) * width - start, 0)
    full_count, half_count = divmod(round(length * 2), 2)
    return " " * start + "━" * full_count + "╸" * half_count


def _draw_gauge(fraction: float, width: int) -> str:
    """Draw `fraction` of a limit. A value above the limit is never rounded down to 100%."""
    percentage = f"{max(fraction, 1.01) if fraction > 1 else fraction:5.0%}"
    track_width = max(width - len(percentage), 1)
    return ("━" * round(min(fraction, 1) * track_width)).ljust(track_width, "·") + percentage


def _draw_interval(bar: Bar, scale: BarScale, width: int) -> str:
    low, value, high, zero = (round(scale.to_fraction(point) * (width - 1)) for point in (*bar, 0))
    characters = ["─" if low <= index <= high else " " for index in range(width)]
    if scale.low <= 0 <= scale.high:
        characters[zero] = "┼" if low <= zero <= high else "│"
    characters[low], characters[high], characters[value] = "├", "┤", "●"
    return "".join(characters)
