"""Tests of `checkthat.formats.columns`."""

import json
from pathlib import Path

import pytest
from helpers import format_tsv_rows, write_file

from checkthat import CheckThatError, Row, Run
from checkthat.core.errors import UsageError
from checkthat.formats.columns import find_columns, select_column


@pytest.mark.parametrize(
    "text",
    [
        "paragraph,id,labels\n3,1,Doubt\n1,3,\n",
        "labels\tline\tarticle_id\nDoubt\t3\t1\n\t1\t3\n",
        "paragraph_id;Article ID;ours\n3;1;Doubt\n1;3;\n",
    ],
)
def test_validate_header_in_any_column_order_maps_columns(cli, text):
    assert cli("validate", write_file("run.csv", text), "--fix", "clean.txt").code == 0
    assert Path("clean.txt").read_text() == format_tsv_rows("1 3 Doubt", "3 1 ")


@pytest.mark.parametrize(
    ("names", "field", "expected"),
    [
        (["Text", "text", "content"], "text", ["text"]),
        (["Text", "content"], "text", ["Text"]),
        (["body", "content", "outlet"], "text", ["body", "content"]),
        (["article_id", "paragraph_id"], "id", ["paragraph_id"]),
        (["outlet"], "id", []),
    ],
)
def test_find_columns_several_names_returns_best_ranked(names, field, expected):
    assert find_columns(names, field) == expected


def test_select_column_declared_name_overrides_candidates():
    assert select_column(["text", "My Body"], "text", "my_body", ["text"], "a.csv") == "My Body"


def test_select_column_several_candidates_raises_with_names_and_option():
    with pytest.raises(UsageError, match=r"'body', 'content'.*text_column"):
        select_column(["body", "content"], "text", None, ["body", "content"], "a.csv")


GOLD_AND_PREDICTION = {"id": 1, "start": 4, "end": 21, "label": "Doubt", "prediction": "Slogans"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id,start,end,gold_label,predicted_label\n1,4,21,Doubt,Slogans\n", "'predicted_label'"),
        (json.dumps(GOLD_AND_PREDICTION), "'label', 'prediction'"),
        ("id,start,end,label,y_pred\n1,4,21,Doubt,Slogans\n", "'label', 'y_pred'"),
        ("id,article_id,technique,start,end\n2,1,Doubt,4,21\n", "'id', 'article_id'"),
        ("id,label,label,start,end\n1,Doubt,Slogans,4,21\n", "'label'"),
    ],
)
def test_run_read_ambiguous_columns_raises_with_their_names(cli, text, names):
    with pytest.raises(CheckThatError, match=names) as error_info:
        Run.read(write_file("run.txt", text))
    assert error_info.value.codes == {"unreadable"}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (json.dumps(GOLD_AND_PREDICTION), "prediction"),
        ("id,label,start,end,System B\n1,Doubt,4,21,Slogans\n", "system_b"),
        ('{"id": 1, "labels": [[0, 1, "Doubt"]], "mine": [[4, 21, "Slogans"]]}', "mine"),
    ],
)
def test_run_read_with_label_column_reads_that_column(cli, text, column):
    run = Run.read(write_file("run.txt", text), label_column=column)
    assert run.rows == (Row("1", "Slogans", 4, 21),)


def test_run_read_with_absent_label_column_raises(cli):
    with pytest.raises(CheckThatError, match="'typo'"):
        Run.read(write_file("run.csv", "id,label,start,end\n1,Doubt,4,21\n"), label_column="typo")
