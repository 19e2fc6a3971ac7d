"""Tests of `checkthat.corpus.gold_columns`."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import REPOSITORY_ROOT, format_tsv_rows, write_file, write_jsonl

import checkthat
from checkthat import CheckThatError, Corpus

SPAN = {"start": 5, "end": 9, "technique": "Doubt"}
ARTICLE = {"id": 1, "text": "Such lies"}


@pytest.mark.parametrize(
    "gold",
    [
        {"spans": [{"start": 5, "end": 9, "label": "Doubt"}]},
        {"entities": [{"id": 4, "start_offset": 5, "end_offset": 9, "label": "Doubt"}]},
        {"label": [[5, 9, "Doubt"]]},
        {"labels": [], "spans": [SPAN]},
        {"spans": {"start": [5], "end": [9], "label": ["Doubt"]}},
    ],
)
def test_find_gold_key_with_known_key_reads_spans(cli, gold):
    cli("convert", write_jsonl("corpus.jsonl", [ARTICLE | gold]), "-o", "gold.txt")
    assert Path("gold.txt").read_text() == format_tsv_rows("1 Doubt 5 9")


@pytest.mark.parametrize(
    "command",
    [["audit"], ["convert", "-o", "out.jsonl"], ["train", "--recipe", "lexicon", "-o", "model"]],
)
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("marks", [SPAN]),
        ("trigger_words", "[(5, 9)]"),
        ("techniques", ["Doubt"]),
        ("updated_label", "left"),
        ("verdict", "Doubt"),
    ],
)
def test_gold_in_unknown_column_fails_naming_column_and_option(cli, command, column, value):
    result = cli(*command, write_jsonl("corpus.jsonl", [ARTICLE | {column: value}]))
    assert result.code == 1
    assert f"--label-column {column}" in " ".join((result.out + result.err).split())


@pytest.mark.parametrize(
    ("column", "value", "options", "expected_row"),
    [
        ("marks", [SPAN], [], "1 Doubt 5 9"),
        ("trigger_words", "[(5, 9)]", ["--task", "semeval2020-si"], "1 5 9"),
        ("updated_label", "satire", [], "1 satire"),
        ("topics", "Economic;Morality", [], "1 Economic,Morality"),
    ],
)
def test_label_column_selects_gold_and_its_task(cli, column, value, options, expected_row):
    write_jsonl("corpus.jsonl", [ARTICLE | {"label": "opinion", column: value}])
    result = cli("convert", "corpus.jsonl", "--label-column", column, *options, "-o", "gold.txt")
    assert result.code == 0, result.err
    assert Path("gold.txt").read_text() == format_tsv_rows(expected_row)


def test_label_column_missing_from_table_lists_columns():
    with pytest.raises(CheckThatError, match=r"'gold'.*'text'.*label_column="):
        Corpus.read([ARTICLE], label_column="gold")


def test_label_column_none_reads_table_as_unlabelled():
    (article,) = Corpus.read([ARTICLE | {"updated_label": "left"}], label_column="none")
    assert article.gold is None
    assert article.columns["updated_label"] == "left"


@pytest.mark.parametrize(
    "columns",
    [
        {"outlet": "Herald"},
        {"category": "sport"},
        {"genre": "interview"},
        {"label": ""},
        {"paid": 1},
    ],
)
def test_metadata_column_is_not_reported_as_gold(columns):
    assert Corpus.read([ARTICLE | columns])[0].gold is None


@pytest.mark.parametrize(("true", "false"), [("1", "0"), ("TRUE", "FALSE"), ("1.0", "0.0")])
def test_indicator_columns_are_read_as_labels(cli, true, false):
    rows = [f"1,a,{true},{false},{true}", f"2,b,{false},{false},{false}", "3,c,,,"]
    write_file("corpus.csv", "\n".join(["id,text,Economic,morality,Political", *rows]))
    assert cli("convert", "corpus.csv", "-o", "gold.txt").code == 0
    assert Path("gold.txt").read_text() == format_tsv_rows("1 Economic,Political", "2 ")


def test_indicator_columns_of_span_task_fail_naming_them():
    with pytest.raises(CheckThatError, match=r"'Doubt', 'Slogans'.*code: gold-key"):
        Corpus.read([ARTICLE | {"Doubt": 1, "Slogans": 0}], task="spans")


def test_table_with_one_row_per_span_fails():
    with pytest.raises(CheckThatError, match="code: gold-key"):
        Corpus.read(pd.DataFrame([ARTICLE | SPAN]))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    records = [{"text": f"Such lies {number}", "labels": [SPAN]} for number in range(20)]
    directory = tmp_path_factory.mktemp("lexicon") / "model"
    checkthat.train(records, directory, recipe="lexicon")
    return checkthat.load(directory)


@pytest.mark.parametrize("source_type", ["path", "dataframe", "corpus"])
def test_predict_copies_metadata_but_no_gold_of_any_task(tmp_path, model, source_type):
    gold = {
        "labels": [SPAN],
        "genre": "satire",
        "frames": ["Economic"],
        "paragraphs": {"1": ["Doubt"]},
        "second_annotation": [[5, 9, "Doubt"]],
        "techniques": "Doubt,Slogans",
        "Doubt": 1,
    }
    records = [ARTICLE | {"part": "test", "outlet": "Herald", "label": "sport"} | gold]
    source = {
        "path": write_jsonl(tmp_path / "corpus.jsonl", records),
        "dataframe": pd.DataFrame(records),
        "corpus": Corpus.read(records, task="genre"),
    }[source_type]
    checkthat.predict(model, source, tmp_path / "spans.csv")
    run_columns = {"id", "language", "label", "start", "end", "score", "scored", "text"}
    assert set(pd.read_csv(tmp_path / "spans.csv")) - run_columns == {"outlet", "article_label"}


def test_read_without_gold_drops_column_that_is_empty_in_first_records():
    records = [{"text": "Such lies", "frames": ""}] * 100
    corpus = Corpus.read([*records, {"text": "a", "frames": "Economic"}], task="spans", gold=False)
    assert "frames" not in corpus[-1].columns


def test_task_header_names_gold_column(tmp_path):
    task = REPOSITORY_ROOT / "examples/tasks/unlp2025-spans.toml"
    content = 'id,content,trigger_words\n1,Such lies,"[(5, 9)]"\n2,A quiet day,\n'
    corpus = Corpus.read(write_file(tmp_path / "train.csv", content), task=task)
    assert [[(row.start, row.end) for row in article.gold] for article in corpus] == [[(5, 9)], []]


@pytest.mark.parametrize(
    ("column", "value", "label"),
    [
        ("Genre", "satire", "satire"),
        ("FRAMES", "Economic", "Economic"),
        ("Labels", [SPAN], "Doubt"),
    ],
)
def test_find_gold_key_ignores_case(column, value, label):
    (article,) = Corpus.read([ARTICLE | {column: value}])
    assert [row.label for row in article.gold] == [label]


@pytest.mark.parametrize(
    ("column", "gold"),
    [
        ("review", {"result": [{"value": {"start": 5, "end": 9, "labels": ["Doubt"]}}]}),
        ("gold_spans", [{"quote": "lies", "technique": "Doubt"}]),
        ("bio", ["O", "B-Doubt"]),
        ("bio", "O B-Doubt"),
        ("updated_label", "reporting"),
    ],
)
def test_predict_gold_in_another_shape_is_not_copied(tmp_path, model, column, gold):
    records = [ARTICLE | {"part": "test", "place": {"city": "Rome"}, column: gold}]
    checkthat.predict(model, write_jsonl(tmp_path / "corpus.jsonl", records), tmp_path / "run.csv")
    columns = set(pd.read_csv(tmp_path / "run.csv"))
    assert column not in columns
    assert "place" in columns


@pytest.mark.parametrize("cells", ["no,yes", ",x"])
def test_read_label_named_columns_with_other_marks_names_columns(tmp_path, cells):
    path = write_file(tmp_path / "corpus.csv", f"id,text,Economic,Morality\n1,A joke.,{cells}\n")
    with pytest.raises(CheckThatError, match=r"'Morality'.*gold-key"):
        Corpus.read(path, task="frames")


def test_train_table_without_recognised_gold_names_its_columns(cli):
    table = write_file("corpus.csv", "id,text,is_satire\n1,A joke.,1\n2,A view.,0\n")
    result = cli("train", table, "--task", "genre", "--recipe", "svm", "-o", "model")
    assert result.code == 1
    assert "'is_satire'" in result.err
    assert "--label-column" in result.err
