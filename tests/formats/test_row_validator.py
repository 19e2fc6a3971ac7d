"""Tests of `checkthat.formats.row_validator`."""

from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Row, Task
from checkthat.formats.row_validator import RowValidator

VALID_LINES = ["123 Loaded_Language 12 30", "124 Doubt 0 9"] * 20


@pytest.mark.parametrize("line_number", [1, 3, 25])
@pytest.mark.parametrize(
    ("line", "code", "value"),
    [
        ("123 Name_Calling,Labeling 0 5", "label", "Name_Calling-Labeling"),
        ("123 Appeal_to_Fear-Prejudce 0 5", "label", "Appeal_to_Fear-Prejudice"),
        ("123 Doubt 5 5", "offsets", "5 and 5"),
        ("123 Doubt 9 5", "offsets", "9 and 5"),
        ("123 Doubt -1 5", "number", "'-1'"),
        ("123 Doubt 5.5 9", "number", "'5.5'"),
        ("123 Doubt 1.000 9000", "number", "'1.000'"),
        ("123 Doubt x 9", "number", "'x'"),
        ("123 Doubt 1_0 19", "number", "'1_0'"),
        ("123 Doubt 5", "columns", "got 3"),
        ("123 Doubt 0 41", "past-end", "40"),
        ("999 Doubt 0 5", "unknown-article", "'999'"),
        ("#N/A Doubt 0 5", "id", "'#N/A'"),
        ("1.28967E+18 Doubt 0 5", "id", "1.28967E+18"),
    ],
)
def test_validate_invalid_row_reports_line_number(cli, line, code, value, line_number):
    for article_id in ("123", "124"):
        write_file(f"texts/article{article_id}.txt", "x" * 40)
    lines = [*VALID_LINES[: line_number - 1], line, *VALID_LINES[line_number - 1 :]]
    run = write_file("run.txt", format_tsv_rows(*lines))
    report = checkthat.validate(run, articles="texts", fix="out.txt")
    (error,) = [problem for problem in report["problems"] if problem["severity"] == "error"]
    assert (error["code"], error["line"]) == (code, line_number)
    assert value in error["cause"] + error["remedy"]
    assert not Path("out.txt").exists()
    gold = write_file("gold.txt", format_tsv_rows(*VALID_LINES[:2]))
    with pytest.raises(CheckThatError, match=f"run.txt:{line_number}: "):
        checkthat.score(gold, run, articles="texts")


@pytest.mark.parametrize("score", ["nan", "1.5", "-0.1", "high"])
def test_fit_invalid_score_reports_line_number(cli, score):
    lines = [*["1 Doubt 0 5 0.5"] * 20, f"1 Doubt 7 9 {score}"]
    with pytest.raises(CheckThatError, match=f"scored.txt:21: .*'{score}'") as error_info:
        checkthat.fit(write_file("scored.txt", format_tsv_rows(*lines)), "run.txt")
    assert error_info.value.codes == {"score"}


@pytest.mark.parametrize("metric", ["checkthat2024", "overlap2019", "exact"])
def test_score_offset_above_32_bits_is_accepted(cli, metric):
    run = write_file("run.txt", format_tsv_rows("1 Doubt 0 3000000000"))
    assert checkthat.score(run, run, metric=metric)["f1"] == 1


SPAN = {"start": 5, "end": 9, "technique": "Doubt", "text": "lies"}


def test_convert_clean_spans_valid_spans_returns_rows():
    rows = RowValidator(Task.read("spans"), "a").convert_clean_spans("1", "Such lies", [SPAN])
    assert rows == [Row("1", "Doubt", 5, 9)]


@pytest.mark.parametrize(
    "change",
    [
        {"start": True},
        {"start": 5.0},
        {"start": -4},
        {"end": 10},
        {"text": "Such"},
        {"technique": "doubt"},
        {"why": 1},
    ],
    ids=str,
)
def test_convert_clean_spans_irregular_span_returns_none(change):
    validator = RowValidator(Task.read("spans"), "a")
    assert validator.convert_clean_spans("1", "Such lies", [SPAN, SPAN | change]) is None
