"""Tests of `checkthat.reports.renderers.charts`."""

import re

from checkthat.reports.renderers.charts import render_inline_svg
from checkthat.reports.table import BarChart, LineChart, Table


def extract_svg_texts(table):
    return re.findall(r"<text[^>]*>([^<]*)</text>", render_inline_svg(table))


def test_render_inline_svg_bar_chart_sorts_and_annotates_bars():
    rows = [["$a$", 0.25, 1200], ["<b>", 0.5, 7]]
    chart = BarChart("F1", annotation_column="n")
    texts = extract_svg_texts(Table("t", ("name", "F1", "n"), rows, digits=2, bar_chart=chart))
    expected = ["0.50  (7)", "0.25  (1,200)", "&lt;b&gt;", "$a$"]
    assert [text for text in texts if text in expected] == expected


def test_render_inline_svg_line_chart_labels_markers_and_rounds_ticks():
    rows = [[0.1, 67_579, ""], [0.9, 12, ""], [0.5, 30_001, "used"]]
    chart = LineChart(["bytes"], marker_column="note", limit=800_000)
    table = Table("t", ("threshold", "bytes", "note"), rows, digits=1, line_chart=chart)
    texts = extract_svg_texts(table)
    assert "60,000" in texts
    assert "used: threshold 0.5, bytes 30,001" in texts
    assert "limit: 800,000, far above the curve" in texts


def test_render_inline_svg_line_chart_joins_points_of_each_group_across_empty_cells():
    rows = [[1, 0.1], [2, None], [3, 0.3], [1, 0.2], [2, 0.4], [3, 0.5]]
    groups = ["gate"] * 3 + ["tagger"] * 3
    table = Table("t", ("step", "F1"), rows, groups=groups, line_chart=LineChart(["F1"]))
    pattern = r'<path d="([^"]*)" clip-path="[^"]*" style="fill: none; stroke: #(?:2b6cb8|9a6700)'
    assert [path.count("L") for path in re.findall(pattern, render_inline_svg(table))] == [1, 2]
    assert {"gate", "tagger"} <= set(extract_svg_texts(table))
