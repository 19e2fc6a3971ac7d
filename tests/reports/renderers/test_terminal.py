"""Tests of `checkthat.reports.renderers.terminal`."""

import sys

from checkthat.reports.renderers.terminal import format_compact_view
from checkthat.reports.report import Report
from checkthat.reports.table import BarChart, Table


def format_report(report, width=80):
    lines = format_compact_view(report, width)
    return ["".join(text for text, _ in line).rstrip() for line in lines]


def format_table(table, width=80):
    return format_report(Report("title", {}, [table]), width)


def test_format_compact_view_score_report_fits_one_screen_with_title_last(score_report):
    lines = format_report(score_report)
    assert len(lines) <= 48
    assert [line for line in lines if len(line) > 80] in ([], [score_report["signature"]])
    assert lines[-1].startswith("spans: micro-F1 0.5806")  # precision 45/45, recall 45/110


def test_format_compact_view_score_report_lists_labels_that_occur(score_report):
    lines = format_report(score_report)
    cells = {line.split()[0]: line.split()[1:] for line in lines if line}
    assert cells["Appeal_to_Values"][:7] == [".000", *["1.00"] * 4, ".889", "5"]
    assert "━" in cells["Appeal_to_Values"][7]
    assert cells["Call"][6] == "15"
    assert "Appeal_to_Authority" not in cells
    assert any(line.endswith(": Appeal_to_Authority") for line in lines)


def test_format_compact_view_selected_table_replaces_summary(score_report):
    assert format_report(score_report.only("overall"))[0] == "Overall"


def test_print_report_to_pipe_shows_all_tables_without_color(score_report, capsys):
    score_report.print()
    output = capsys.readouterr().out
    assert "By group" in output
    assert "\x1b" not in output


def test_print_report_to_terminal_shows_summary_in_color(score_report, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    score_report.print()
    output = capsys.readouterr().out
    assert "48;5;" in output
    assert "By group" not in output


def test_format_compact_view_bar_chart_draws_bars_to_scale():
    table = Table("t", ("n", "x"), [["a", 1], ["b", 3], ["c", None]], bar_chart=BarChart("x"))
    assert [line.count("━") for line in format_table(table)[2:5]] == [10, 30, 0]


def test_format_compact_view_value_just_over_limit_shows_101_percent():
    table = Table("t", ("n", "x"), [["a", 200], ["b", 1001]], bar_chart=BarChart("x", limit=1000))
    assert [line.split()[-1] for line in format_table(table)[2:4]] == ["20%", "101%"]


def test_format_compact_view_intervals_share_scale_and_mark_zero():
    rows = [["a", 0, -2, 2], ["b", 5, 3, 8]]
    table = Table("t", ("n", "x", "l", "h"), rows, bar_chart=BarChart("x", "l", "h"))
    assert [line[12:] for line in format_table(table, width=23)[2:4]] == ["├─●─┤", "  │  ├─●──┤"]


def test_format_compact_view_long_row_wraps_between_words():
    cause = "a long cause " * 6 + "some/long-hyphenated-path.txt"
    lines = format_table(Table("t", ("cause",), [[cause]], row_template="{cause}"), width=40)
    assert max(map(len, lines)) <= 40
    assert " ".join(lines[1:-2]).split() == cause.split()


def test_format_compact_view_empty_column_is_dropped(styled_table):
    assert format_table(styled_table)[1].split() == ["system", "en"]


def test_format_compact_view_narrow_terminal_wraps_header_to_fit_bar():
    header = "dropped for size"
    table = Table("t", ("language", header), [["en", 5]], bar_chart=BarChart(header))
    lines = format_table(table, width=30)
    assert [line[:17] for line in lines[1:4]] == [
        "          dropped",
        "              for",
        "language     size",
    ]
    assert "━" in lines[4]
