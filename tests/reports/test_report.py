"""Tests of `checkthat.reports.report`."""

import json
import re

import pytest
from helpers import EXPECTED_SCORES, SCORER_CASES

import checkthat
from checkthat.core.errors import CheckThatError
from checkthat.reports.report import RENDERERS, Report
from checkthat.reports.table import StyledCell, Table

GOLD, RUN = SCORER_CASES / "spans/gold.txt", SCORER_CASES / "spans/run.txt"
MARKUP_TEXT = "=1+1<script>[/bold]_%&|\x1b[2J"


def test_report_as_mapping_exposes_its_json(score_report):
    assert "f1" in score_report
    assert "accuracy" not in score_report
    assert score_report.get("accuracy") is None
    assert dict(score_report) == json.loads(score_report.render("json"))


@pytest.mark.parametrize("output_format", RENDERERS)
def test_render_each_format_contains_f1(cli, output_format):
    assert "0.3872" in cli("score", GOLD, RUN, "--format", output_format).out


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        ("table", "=1+1<script>[/bold]_%&|\\x1b[2J"),
        ("html", "=1+1&lt;script&gt;[/bold]_%&amp;|"),
        ("markdown", r"=1+1&lt;script&gt;\[/bold\]\_%&amp;\|"),
        ("latex", r"=1+1\textless{}script\textgreater{}{[}/bold]\_\%\&"),
        ("csv", "'=1+1<script>"),
    ],
)
def test_render_markup_in_user_text_is_escaped(output_format, expected):
    table = Table(MARKUP_TEXT, [MARKUP_TEXT, "n"], [[MARKUP_TEXT, -1]])
    output = Report(MARKUP_TEXT, {}, [table], [MARKUP_TEXT]).render(output_format)
    assert output.replace("<wbr>", "").count(expected) >= 3
    assert "\x1b" not in output
    if output_format not in ("table", "csv"):
        assert "<script>" not in output


@pytest.mark.parametrize(
    ("output_format", "fragments"),
    [
        ("table", ["ours 0.50 ± 0.02†", "Baselines\n random -0.25\n", "† is significant."]),
        ("markdown", ["| ours | **0.50 ± 0.02**† |", "| *Baselines* |", "† is significant."]),
        ("csv", ["system,en,note,group,en sd,en mark", "ours,0.5,,,0.02,†", "-0.25,,Baselines"]),
        ("html", ['bold">0.50 ± 0.02<sup>†</sup>', "Baselines</th>", "† is significant."]),
        (
            "latex",
            [
                r"\textbf{0.50 $\pm$ 0.02}\rlap{\textsuperscript{†}}",
                r"\emph{Baselines}",
                r"$-$0.25",
                r"\caption{Systems by language — F1. † is significant.}",
                r"\label{tab:systems-by-language}",
            ],
        ),
    ],
)
def test_render_styled_table_keeps_marks_deviations_and_groups(
    styled_table, output_format, fragments
):
    output = re.sub(" +", " ", Report("F1", {}, [styled_table]).render(output_format))
    assert [fragment for fragment in fragments if fragment not in output] == []


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        ("table", "4.0 [3.5, 5.0]"),
        ("html", "4.0 [3.5, 5.0]"),
        ("markdown", r"4.0 \[3.5, 5.0\]"),
        ("latex", "4.0 {[}3.5, 5.0]"),
        ("csv", "table,rate,rate low,rate high\nt,4.0,3.5,5.0\n"),
    ],
)
def test_render_cell_with_interval_shows_its_bounds(output_format, expected):
    table = Table("t", ["rate"], [[StyledCell(4.0, interval=(3.5, 5.0))]], digits=1)
    assert expected in Report("", {}, [table]).render(output_format)


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        ("table", "\n7\t<a_>\t\n```\\x1b\n"),
        ("markdown", "````\n7\t<a_>\t\n```\\x1b\n````"),
        ("html", ">7\t&lt;a_&gt;\t\n```\\x1b\n</pre>"),
    ],
)
def test_render_preformatted_note_keeps_whitespace(output_format, expected):
    assert expected in Report("", {}, notes=["7\t<a_>\t\n```\x1b\n"]).render(output_format)


def test_to_dataframe_with_title_returns_that_table():
    overall = checkthat.score(GOLD, RUN).to_dataframe("overall").set_index("average")
    expected = EXPECTED_SCORES["spans"]["checkthat2024"]["f1"]
    assert overall.F1["micro"] == pytest.approx(expected, abs=1e-6)


def test_to_dataframe_without_title_concatenates_tables():
    techniques = checkthat.score(GOLD, RUN).to_dataframe().query("table == 'By technique'")
    assert techniques.support.sum() == len(GOLD.read_text().splitlines())


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("OVERALL", "Overall"),
        ("tech", "By technique"),
        ("by-language", "By language"),
        ("technique lang", "F1 by technique and language"),
    ],
)
def test_only_word_prefixes_select_one_table(score_report, name, title):
    report = score_report.only(name)
    assert [table.title for table in report.tables] == [title]
    assert report.render("latex").count(r"\caption") == 1


def test_only_as_json_returns_rows(score_report):
    first_row = json.loads(score_report.only("language").render("json"))["rows"][0]
    assert first_row["language"] == "ar"
    assert first_row["recall"] == pytest.approx(1 / 22)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("x", "'x'.*'Overall', 'By language'"), ("by", "'by'.*'By language', 'By technique'")],
)
def test_only_unknown_or_ambiguous_name_lists_titles(score_report, name, pattern):
    with pytest.raises(CheckThatError, match=pattern):
        score_report.only(name)


@pytest.mark.parametrize(
    ("filename", "signature"), [("a.pdf", b"%PDF"), ("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml")]
)
def test_save_figure_writes_format_of_suffix(styled_table, tmp_path, filename, signature):
    Report("", {}, [styled_table]).save_figure(tmp_path / filename)
    assert (tmp_path / filename).read_bytes().startswith(signature)


def test_save_figure_existing_file_needs_force_and_gets_same_bytes(styled_table, tmp_path):
    report, path = Report("", {}, [styled_table]), tmp_path / "a.pdf"
    report.save_figure(path)
    original_bytes = path.read_bytes()
    with pytest.raises(CheckThatError, match="force"):
        report.save_figure(path)
    report.save_figure(path, force=True)
    assert path.read_bytes() == original_bytes


def test_save_figure_unknown_suffix_lists_formats(styled_table, tmp_path):
    with pytest.raises(CheckThatError, match=r"\.pdf, \.svg"):
        Report("", {}, [styled_table]).save_figure(tmp_path / "a.jpg")


def test_save_figure_without_chart_writes_nothing(tmp_path):
    with pytest.raises(CheckThatError, match="chart"):
        Report("", {}).save_figure(tmp_path / "a.pdf")
    assert list(tmp_path.iterdir()) == []
