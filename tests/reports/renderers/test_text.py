"""Tests of `checkthat.reports.renderers.text`."""

import pytest
from helpers import SAMPLE_PATH, SCORER_CASES

from checkthat.reports.report import Report
from checkthat.reports.table import Table


def test_render_text_wide_table_keeps_all_values_within_80_columns():
    values = [index / 100 for index in range(13)]
    table = Table("t", ["label", *"abcdefghijklm"], [["Consequential_Oversimplification", *values]])
    output = str(Report("title", {}, [table]))
    assert max(map(len, output.splitlines())) <= 80
    assert [value for value in values if f"{value:.4f}" not in output] == []


def test_render_text_empty_column_is_dropped(styled_table):
    assert str(Report("title", {}, [styled_table])).splitlines()[3].split() == ["system", "en"]


def test_render_text_score_report_has_each_table_once(score_report):
    lines = str(score_report).splitlines()
    assert lines[0] == score_report.title
    assert [lines.count(table.title) for table in score_report.tables] == [1] * 5


@pytest.mark.parametrize(
    "arguments",
    [
        ("score", SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt"),
        ("train", SAMPLE_PATH, "--recipe", "lexicon", "-o", "model"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_render_text_piped_command_ends_on_short_view(cli, arguments):
    lines = cli(*arguments).out.splitlines()
    short_view = lines[lines.index("Overall") :]
    assert len(short_view) <= 24
    assert " ".join(short_view).endswith(lines[0])
    assert "By technique" not in short_view
    assert "--table: by technique" in "\n".join(short_view)


def test_render_text_wide_ranking_repeats_rank_and_team():
    table = Table("t", ["rank", "team", *"abcdefghijklm"], [[1, "ace", *[0.5] * 13]])
    rows = [
        line.split() for line in str(Report("title", {}, [table])).splitlines() if "0.5" in line
    ]
    assert [row[:2] for row in rows] == [["1", "ace"], ["1", "ace"]]
