"""The chart renderer: tables as matplotlib figures, for papers and for HTML pages."""

import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from checkthat.reports.renderers.scales import BarScale, abbreviate_score, compute_heatmap_colors
from checkthat.reports.renderers.text import wrap_text
from checkthat.reports.table import BarChart, LineChart, Table, to_single_line

log = logging.getLogger(__name__)

_FIGURE_WIDTH, _PHONE_WIDTH, _ROW_HEIGHT = 5.5, 3.7, 0.19  # inches
_LABEL_CHARACTERS_PER_INCH, _CAPTION_CHARACTERS_PER_INCH = 12, 15
_SMALL_FONT_SIZE = 8.5
_MAX_ROWS, _MAX_LEGEND_LENGTH = 60, 50
_BLUE, _RED, _GRAY = "#2b6cb8", "#c2291b", "#57606a"
_MARKER_STYLES = (("o", "#1a7f37"), ("x", "#111111"), ("s", "#9a6700"))
_STYLE = {
    "font.size": 9,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[_BLUE, "#9a6700", "#8250df", "#1a7f37", "#b4307f"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e3e7eb",
    "legend.borderaxespad": 0,
    "legend.fontsize": _SMALL_FONT_SIZE,
    "legend.frameon": False,
    "legend.handlelength": 1,
    "legend.handletextpad": 0.3,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "savefig.dpi": 200,
    "svg.hashsalt": "checkthat",  # a fixed salt and no date make the output reproducible
    "text.parse_math": False,
}
_METADATA_WITHOUT_DATE: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "png": {},
}


def render_figure(tables: Sequence[Table], format: str) -> bytes:
    """Return a `pdf`, `svg` or `png` file with the charts of `tables`, stacked vertically."""
    data, has_missing_glyphs = _draw_figure(tables, format, _FIGURE_WIDTH, {})
    if has_missing_glyphs:
        log.warning("the figure's font lacks glyphs for some labels; they are drawn as boxes")
    return data


def render_inline_svg(table: Table) -> str:
    """Return the chart of `table` as an `<svg>` element whose text the browser renders.

    A line chart fits a phone unscaled. There, the page shows other charts as HTML tables.
    """
    width = _PHONE_WIDTH if table.line_chart else _FIGURE_WIDTH
    document = _draw_figure([table], "svg", width, {"svg.fonttype": "none"})[0].decode()
    return document[document.index("<svg") :]


def _draw_figure(
    tables: Sequence[Table], format: str, min_width: float, style: dict[str, Any]
) -> tuple[bytes, bool]:
    """Return the file's bytes, and whether the font lacked a glyph."""
    tables = [table.drop_intervals() if table.heatmap_columns else table for table in tables]
    caption_length = int(min_width * _CAPTION_CHARACTERS_PER_INCH)
    captions = [wrap_text(table.caption, caption_length) for table in tables]
    widths, heights = zip(*map(_measure_chart, tables, captions, strict=True), strict=True)
    buffer = io.BytesIO()
    with (
        mpl.style.context(["default", _STYLE | style]),
        warnings.catch_warnings(record=True, action="always") as caught_warnings,
    ):
        figure = Figure((max(min_width, *widths), sum(heights)), layout="constrained")
        panels = figure.subfigures(len(tables), squeeze=False, height_ratios=heights)
        for panel, table, caption in zip(panels.flat, tables, captions, strict=True):
            _draw_chart(panel, table, caption)
        figure.savefig(buffer, format=format, metadata=_METADATA_WITHOUT_DATE[format])
    return buffer.getvalue(), any(
        "missing from font" in str(warning.message) for warning in caught_warnings
    )


def _draw_chart(panel: SubFigure, table: Table, caption: Sequence[str]) -> None:
    title = to_single_line(table.title)
    if not table.line_chart and len(table.rows) > _MAX_ROWS:
        title += f" ({_MAX_ROWS} of {len(table.rows):,})"
    panel.suptitle(title, x=0.01, ha="left", weight="bold", size=10)
    if caption:
        panel.supxlabel("\n".join(caption), x=0.01, ha="left", size=_SMALL_FONT_SIZE, color=_GRAY)
    if table.line_chart:
        _draw_line_chart(panel, table, table.line_chart)
    elif table.heatmap_columns:
        _draw_heatmap(panel.subplots(), table)
    elif table.bar_chart:
        _draw_bar_chart(panel.subplots(), table, table.bar_chart)


def _measure_chart(table: Table, caption: Sequence[str]) -> tuple[float, float]:
    """Return the minimum width and the height of the chart, in inches."""
    height = _ROW_HEIGHT * len(caption)
    if table.line_chart:
        return 0, height + 1.1 + 1.5 * len(table.line_chart.columns)
    height += _ROW_HEIGHT * min(len(table.rows), _MAX_ROWS)
    if not table.heatmap_columns:
        return 0, height + 0.9
    if _needs_vertical_headers(table):
        height += 0.07 * max(len(_truncate_label(name)) for name in table.heatmap_columns)
    label_width = 0.3 + 0.075 * max(map(len, _get_row_labels(table)))
    cell_width = 0.1 + 0.07 * _measure_heatmap_cells(table)
    return label_width + len(table.heatmap_columns) * cell_width, height + 0.65


def _truncate_label(text: str) -> str:
    return to_single_line(text if len(text) <= 40 else f"{text[:24]}…{text[-15:]}")


def _get_row_labels(table: Table) -> list[str]:
    """Return the first non-numeric column; the first column may be a rank."""
    index = table.numeric_flags.index(False) if False in table.numeric_flags else 0
    return [_truncate_label(row[index]) for row in table.formatted_rows]


def _set_round_ticks(axis: mpl.axis.Axis, values: Sequence[float | None]) -> None:
    is_integer = all(isinstance(value, int | None) for value in values)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_integer))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}" if is_integer else "{x:g}"))
    axis.grid(visible=True)


def _draw_bar_chart(axes: Axes, table: Table, chart: BarChart) -> None:
    scale = BarScale(table, chart)
    indices = list(scale.bars)
    if chart.sort:
        indices.sort(key=lambda index: -scale.bars[index].value)
    del indices[_MAX_ROWS:]
    bars, positions = [scale.bars[index] for index in indices], range(len(indices))
    values = [bar.value for bar in bars]
    if scale.has_intervals:
        axes.hlines(positions, [bar.low for bar in bars], [bar.high for bar in bars], color=_BLUE)
        axes.plot(values, positions, "o", color=_BLUE, markersize=4)
        if scale.low < 0:
            axes.axvline(0, color=_GRAY, linewidth=0.8)
    else:
        axes.barh(positions, values, height=0.7, color=_BLUE)
    row_labels, rows = _get_row_labels(table), table.formatted_rows
    axes.set_yticks(positions, [row_labels[index] for index in indices])
    axes.set_ylim(max(len(indices), 1) - 0.4, -0.6)
    axis_label = to_single_line(chart.column)
    value_labels = [row[table.columns.index(chart.column)] for row in rows]
    if chart.annotation_column:
        axis_label += f" ({to_single_line(chart.annotation_column)})"
        for index, row in enumerate(rows):
            value_labels[index] += f"  ({row[table.columns.index(chart.annotation_column)]})"
    if chart.limit:
        axes.axvline(chart.limit, color=_RED, linestyle="--", gid="limit")
        axis_label += f"; the limit is {chart.limit:,}"
    right_axis = axes.secondary_yaxis("right")
    right_axis.set_yticks(positions, [value_labels[index] for index in indices], color=_GRAY)
    right_axis.spines["right"].set_visible(False)
    right_axis.tick_params(length=0)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(axis_label)
    _set_round_ticks(axes.xaxis, values)


def _get_heatmap_indices(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.columns) if name in table.heatmap_columns]


def _measure_heatmap_cells(table: Table) -> int:
    indices = _get_heatmap_indices(table)
    return max(len(row[index]) for row in table.formatted_rows for index in indices)


def _needs_vertical_headers(table: Table) -> bool:
    """Return whether a header is longer than its heatmap column is wide."""
    free_length = _FIGURE_WIDTH * _LABEL_CHARACTERS_PER_INCH - max(map(len, _get_row_labels(table)))
    column_length = free_length / len(table.heatmap_columns) - 1
    header_length = max(map(len, table.heatmap_columns))
    return header_length > max(column_length, _measure_heatmap_cells(table) + 1)


def _draw_heatmap(axes: Axes, table: Table) -> None:
    indices, is_vertical = _get_heatmap_indices(table), _needs_vertical_headers(table)
    row_labels, rows = _get_row_labels(table)[:_MAX_ROWS], table.formatted_rows
    text_style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": _SMALL_FONT_SIZE}
    for (y, index), (foreground, background) in compute_heatmap_colors(table).items():
        if y < _MAX_ROWS:
            x = indices.index(index)
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=background, ec="white"))
            axes.text(x, y, abbreviate_score(rows[y][index]), color=foreground, **text_style)
    headers = [_truncate_label(table.columns[index]) for index in indices]
    axes.set_xticks(range(len(indices)), headers, rotation=90 if is_vertical else 0)
    axes.set_yticks(range(len(row_labels)), row_labels)
    axes.set(xlim=(-0.5, len(indices) - 0.5), ylim=(len(row_labels) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=not is_vertical, labelbottom=is_vertical)
    axes.spines[:].set_visible(False)


def _draw_line_chart(panel: SubFigure, table: Table, chart: LineChart) -> None:
    subplots = panel.subplots(len(chart.columns), sharex=True, squeeze=False)[:, 0]
    for axes, column in zip(subplots, chart.columns, strict=True):
        _draw_lines(axes, table, chart, column)
    max_value = max(filter(None, table.get_column(chart.columns[-1])), default=0)
    if chart.limit and chart.limit <= 2 * max_value:
        label = f"limit: {chart.limit:,}"
        axes.axhline(chart.limit, color=_RED, linestyle="--", label=label, gid="limit")
    elif chart.limit:  # drawing it would compress the curve
        axes.plot([], [], " ", label=f"limit: {chart.limit:,}, far above the curve")
    axes.set_xlabel(to_single_line(table.columns[0]))
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        subplots[0].legend(handles, labels, loc="lower right", bbox_to_anchor=(1, 1))


def _draw_lines(axes: Axes, table: Table, chart: LineChart, column: str) -> None:
    """Plot `column` against the first column: a line for each row group, then the markers."""
    xs, ys = table.get_column(table.columns[0]), table.get_column(column)
    markers = table.get_column(chart.marker_column) if chart.marker_column else [""] * len(xs)
    for name, indices in table.iter_groups():
        indices = [index for index in indices if ys[index] is not None and not markers[index]]
        line_xs, line_ys = [xs[index] for index in indices], [ys[index] for index in indices]
        axes.plot(line_xs, line_ys, marker="." if len(indices) < 15 else "", label=name)
    marker_indices = [index for index, name in enumerate(markers) if name]
    for index, (symbol, color) in zip(marker_indices, _MARKER_STYLES, strict=False):
        row = dict(zip(table.columns, table.formatted_rows[index], strict=True))
        values = ", ".join(f"{name} {row[name]}" for name in (table.columns[0], *chart.columns))
        label = "\n".join(wrap_text(f"{markers[index]}: {values}", _MAX_LEGEND_LENGTH))
        axes.plot(xs[index], ys[index], symbol, color=color, label=label, clip_on=False)
    axes.set_ylabel(to_single_line(column))
    _set_round_ticks(axes.yaxis, ys)
    _set_round_ticks(axes.xaxis, xs)
