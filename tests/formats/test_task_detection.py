"""Tests of `checkthat.formats.task_detection`."""

import json

import pandas as pd
import pytest
from helpers import REPOSITORY_ROOT, format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Run

EXAMPLES = sorted(REPOSITORY_ROOT.glob("submissions/examples/*/*.txt"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_validate_example_submission_detects_task_and_verdict(cli, path):
    result = cli("validate", path, "--format", "json")
    assert result.json["task"] == path.parent.name
    assert result.code == (path.stem != "valid")
    assert bool(result.json["counts"]["error"]) == (path.stem == "invalid")


@pytest.mark.parametrize(
    ("columns", "task"),
    [
        ({"label": ["satire"]}, "genre"),
        ({"labels": [["Economic", "Morality"]]}, "frames"),
        ({"paragraph": [3], "label": ["Doubt"]}, "paragraphs"),
        ({"start": [0], "end": [5]}, "semeval2020-si"),
    ],
)
def test_run_read_dataframe_detects_task(columns, task):
    assert Run.read(pd.DataFrame({"id": [1], **columns})).task.name == task


def test_run_read_offsets_beside_unknown_key_raises_with_key(cli):
    path = write_file("run.jsonl", '{"id": 1, "guess": "Slogans", "start": 2, "end": 18}')
    with pytest.raises(CheckThatError, match=r"'guess'.*label_column"):
        Run.read(path)


@pytest.mark.parametrize(
    ("text", "code", "value"),
    [
        (format_tsv_rows(*(f"{number} 1 Doubt" for number in range(50))), "task", "paragraphs"),
        (format_tsv_rows(*(f"{number} Hype 0 5" for number in range(50))), "task", "'Hype'"),
        (json.dumps([{"id": 1, "labels": []}] * 50, indent=1)[:-9], "json", "run.txt:200"),
    ],
    ids=["other task", "other labels", "truncated"],
)
def test_score_wrong_file_reports_single_root_cause(cli, text, code, value):
    gold = write_file("gold.txt", format_tsv_rows("1 Doubt 0 5"))
    with pytest.raises(CheckThatError, match=value) as error_info:
        checkthat.score(gold, write_file("run.txt", text))
    assert error_info.value.codes == {code}
    assert "\n" not in str(error_info.value)


@pytest.mark.parametrize("shared_row_count", [3, 500])
@pytest.mark.parametrize(
    ("last_label", "task"), [("Smears", "semeval2021-spans"), ("Doubt", "spans")]
)
def test_run_read_table_last_label_selects_task(cli, shared_row_count, last_label, task):
    labels = ["Loaded Language"] * shared_row_count + [last_label]
    rows = [f"{index},{label},0,4\n" for index, label in enumerate(labels)]
    run = Run.read(write_file("spans.csv", "".join(["id,label,start,end\n", *rows])))
    assert run.task.name == task
    assert len(run.rows) == len(labels)


def test_show_sibling_table_logs_run_as_source_of_task(cli):
    articles = write_file("news.csv", "id,text\n1,Such vile lies\n")
    run = write_file("spans.csv", "id,label,start,end\n1,Loaded Language,5,9\n1,Smears,5,14\n")
    result = cli("show", articles, run)
    assert result.code == 0
    assert "semeval2021-spans" in result.err
    assert "news.csv" not in result.err
