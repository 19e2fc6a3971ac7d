"""Tests of `checkthat.formats.parsing`."""

from collections import Counter

import openpyxl
import pandas as pd
import pytest
from helpers import format_tsv_rows, write_file

from checkthat import CheckThatError, Row, Run
from checkthat.formats import parsing

SPANS = format_tsv_rows("123 Loaded_Language 12 30", "124 Doubt 0 9")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("command", [["score", "gold.txt"], ["validate"]])
def test_parse_run_non_utf8_encoding_reports_error(cli, command, encoding):
    write_file("gold.txt", SPANS)
    write_file("run.txt", ("Résumé\n" * (encoding == "cp1252") + SPANS).encode(encoding))
    result = cli(*command, "run.txt")
    assert result.code == 1
    assert "run.txt" in result.out + result.err
    assert "UTF-8" in result.out + result.err


@pytest.mark.parametrize("command", [["score", "gold.txt"], ["validate"]])
@pytest.mark.parametrize(
    "text",
    [format_tsv_rows("a.txt 0 9 true"), '[{"id": "a", "labels": ["Smears"]}]', "1\tHype\t0\t5\n"],
)
def test_command_without_task_parses_each_file_once(cli, monkeypatch, command, text):
    parse_counts, parse_run = Counter(), parsing.parse_run

    def count_and_parse(data, name, input_format):
        parse_counts[name] += 1
        return parse_run(data, name, input_format)

    monkeypatch.setattr(parsing, "parse_run", count_and_parse)
    write_file("gold.txt", format_tsv_rows("a.txt 0 9 false"))
    cli(*command, write_file("run.txt", text))
    assert parse_counts == dict.fromkeys([*command[1:], "run.txt"], 1)


def write_workbook(path, *worksheets):
    workbook = openpyxl.Workbook()
    for rows in worksheets:
        worksheet = workbook.create_sheet()
        for row in rows:
            worksheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "head",
    [
        [],
        [["Article ID", "Technique", "Start", "End"]],
        [["Our run"], [], ["id", "label", "start", "end"]],
    ],
)
def test_run_read_xlsx_returns_rows(cli, head):
    path = write_workbook("run.xlsx", head + [[7, "Doubt", start, 99] for start in range(30)])
    assert Run.read(path).rows == tuple(Row("7", "Doubt", start, 99) for start in range(30))


def test_score_xlsx_from_pandas_logs_nothing(cli):
    table = {
        "id": [123, 124],
        "label": ["Loaded_Language", "Doubt"],
        "start": [12, 0],
        "end": [30, 9],
    }
    pd.DataFrame(table).to_excel("run.xlsx")
    result = cli("score", write_file("gold.txt", SPANS), "run.xlsx", "--format", "json")
    assert result.json["f1"] == 1
    assert result.err == ""


def test_run_read_xlsx_with_two_worksheets_raises_with_their_names(cli):
    path = write_workbook("run.xlsx", [[7, "Doubt", 0, 9]], [[8, "Doubt", 0, 9]])
    with pytest.raises(CheckThatError, match="'Sheet1', 'Sheet2'"):
        Run.read(path)


def test_run_read_xlsx_with_worksheet_of_notes_reads_table(cli):
    path = write_workbook("run.xlsx", [["Read me"], ["Exported today"]], [[7, "Doubt", 0, 9]])
    assert Run.read(path).rows == (Row("7", "Doubt", 0, 9),)


def test_run_read_corrupt_xlsx_raises(cli):
    with pytest.raises(CheckThatError) as error_info:
        Run.read(write_file("run.xlsx", b"PK\x03\x04 and no more"))
    assert error_info.value.codes == {"unreadable"}


def test_run_read_with_input_format_overrides_detection(cli):
    task = write_file("t.toml", 'unit = "article"\nmultilabel = false\nlabels = ["O", "S"]')
    run = Run.read(write_file("run.txt", "a\tO\nb\tO\nc\tS\n"), task=task, input_format="tsv")
    assert run.rows == (Row("a", "O"), Row("b", "O"), Row("c", "S"))


def test_run_read_with_unknown_input_format_raises(cli):
    with pytest.raises(CheckThatError, match="'yaml'"):
        Run.read(write_file("run.txt", SPANS), input_format="yaml")
