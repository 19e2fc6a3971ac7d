"""The Python API: domain objects, and DataFrames and tables as input and output."""

import csv
import doctest
from pathlib import Path

import pandas as pd
import pytest
from helpers import SAMPLE_PATH, format_tsv_rows, write_file, write_jsonl

import checkthat
from checkthat import CheckThatError, Corpus, Row, Run, Task
from checkthat.core import run as run_module
from checkthat.core import tasks
from checkthat.corpus import corpus

SPAN = {"start": 5, "end": 9, "technique": "Doubt"}


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    """Return the directory of a model that tags `lies` as Doubt."""
    texts = [f"Such lies {number}" for number in range(20)]
    directory = tmp_path_factory.mktemp("api") / "model"
    checkthat.train(
        pd.DataFrame({"text": texts, "labels": [[SPAN]] * 20}), directory, recipe="lexicon"
    )
    return directory


@pytest.fixture(scope="module")
def model(model_path):
    return checkthat.load(model_path)


@pytest.fixture
def news():
    texts = ["Such lies", "A quiet day", '=lies,\n"lies"']
    return pd.DataFrame({"id": [10, 9, 8], "text": texts, "outlet": ["A", "B", "C"], "score": 3})


def test_predict_dataframe_returns_scorable_dataframe(model, news):
    run = checkthat.predict(model, news)
    table = run.to_dataframe().sort_values(["id", "start"])
    assert table[["id", "start", "end", "text", "outlet", "article_score"]].values.tolist() == [
        [8, 1, 5, "lies", "C", 3],
        [8, 8, 12, "lies", "C", 3],
        [10, 5, 9, "lies", "A", 3],
    ]
    assert table["id"].dtype == "int64"
    assert set(table["score"]) == {round(18 / 19, 4)}
    gold = news.assign(labels=[[SPAN], [], []])
    span_table = pd.DataFrame({"article": [10, 9], "technique": "Doubt", "start": 5, "end": 9})
    assert checkthat.score(gold, run)["f1"] == checkthat.score(gold, table)["f1"] == 0.5
    assert checkthat.score(Corpus.read(gold), span_table)["f1"] == pytest.approx(2 / 3)
    assert checkthat.score(span_table, Run.read(span_table))["f1"] == 1


def test_to_dataframe_without_spans_keeps_columns(model):
    table = checkthat.predict(model, ["A quiet day"]).to_dataframe()
    assert len(table) == 0
    assert {"id", "label", "start", "end", "score", "text"} <= set(table)


def test_label_run_round_trips_through_dataframe(cli):
    write_file("run/en.txt", format_tsv_rows("1 1 Doubt,Slogans", "1 3 "))
    write_file("run/fr.txt", format_tsv_rows("1 1 "))
    table = Run.read("run").to_dataframe()
    assert checkthat.score("run", table)["micro"]["f1"] == 1
    assert Run.read(table).rows == Run.read("run").rows
    assert Run.read(table)["en"].to_bytes() == format_tsv_rows("1 1 Doubt,Slogans", "1 3 ").encode()


def test_score_constructed_run_validates_labels(cli):
    run = Run(Task.read("spans"), [Row(7, "Doubt", 0, 9)])
    assert checkthat.score(write_file("gold.txt", format_tsv_rows("7 Doubt 0 9")), run)["f1"] == 1
    with pytest.raises(CheckThatError, match=r"'Dout'.*Doubt"):
        checkthat.score("gold.txt", Run(run.task, [Row("7", "Dout", 0, 9)]))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json", "jsonl"])
@pytest.mark.parametrize("output", ["csv", "jsonl", "parquet"])
def test_predict_any_table_format_writes_any_table_format(cli, model_path, news, suffix, output):
    news, path = news.rename(columns={"id": "Article ID", "text": "Body"}), f"news.{suffix}"
    if suffix == "parquet":
        news.to_parquet(path)
    elif "json" in suffix:
        news.to_json(path, orient="records", lines=suffix == "jsonl")
    else:
        news.to_csv(path, sep="," if suffix == "csv" else "\t")
    assert cli("predict", model_path, path, "-o", f"spans.{output}").code == 0
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet}.get(output)
    table = read(f"spans.{output}") if read else pd.read_json("spans.jsonl", lines=True)
    spans = sorted(
        zip(map(int, table["id"]), table["start"], table["text"], table["outlet"], strict=True)
    )
    assert spans == [(8, 1, "lies", "C"), (8, 8, "lies", "C"), (10, 5, "lies", "A")]


def test_predict_with_ambiguous_text_column_requires_option(cli, model_path):
    write_file("news.csv", "url,headline,story\nu1,Big lies,Such lies\n")
    result = cli("predict", model_path, "news.csv", "-o", "spans.csv")
    assert result.code == 2
    assert "--text-column" in result.err
    with pytest.raises(CheckThatError, match="text_column="):
        checkthat.predict(model_path, "news.csv")
    cli("predict", model_path, "news.csv", "--text-column=story", "--id-column=url", "-o", "r.txt")
    assert Path("r.txt").read_text() == format_tsv_rows("u1 Doubt 5 9")
    assert Corpus.read("news.csv", text="headline", id="url")[0].text == "Big lies"


def test_predict_to_csv_escapes_formulas(cli, model_path):
    write_jsonl("news.jsonl", [{"id": "=1+1", "text": "lies", "by": "@cmd", "change": -3}])
    cli("predict", model_path, "news.jsonl", "-o", "spans.csv")
    (row,) = csv.DictReader(Path("spans.csv").read_text().splitlines())
    assert (row["id"], row["by"], row["change"]) == ("'=1+1", "'@cmd", "-3")
    assert Run.read("spans.csv").article_ids == {"=1+1"}


def test_predict_with_threshold_overrides_model_thresholds(cli, model_path):
    write_file("a.txt", "lies")
    for threshold, expected in ((0.9, format_tsv_rows("a Doubt 0 4")), (0.99, "")):
        cli("predict", model_path, "a.txt", "--threshold", threshold, "-o", "r.txt", "--force")
        assert Path("r.txt").read_text() == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda model: checkthat.predict(model, 5),
        lambda model: checkthat.predict(model, [1, 2]),
        lambda model: checkthat.predict(None, ["a"]),
        lambda model: checkthat.predict(model, ["a"], 5),
        lambda model: checkthat.predict(model, ["a"], threshold="high"),
        lambda model: checkthat.predict(model, ["a"], langauges="en"),
        lambda model: checkthat.score(SAMPLE_PATH, None),
        lambda model: checkthat.score(SAMPLE_PATH, {"en": 5}),
        lambda model: checkthat.score(model, SAMPLE_PATH),
        lambda model: checkthat.score(SAMPLE_PATH, SAMPLE_PATH, task=5),
        lambda model: checkthat.score(SAMPLE_PATH, pd.DataFrame({"a": [1]})),
        lambda model: checkthat.compare(SAMPLE_PATH, "run.txt"),
        lambda model: checkthat.train(5, "m"),
        lambda model: checkthat.train(SAMPLE_PATH, None),
        lambda model: checkthat.train(SAMPLE_PATH, "m", settings=["seed=1"]),
        lambda model: checkthat.validate([]),
        lambda model: Corpus.read(None),
        lambda model: Run.read(5),
    ],
)
def test_invalid_argument_raises_checkthat_error_without_cli_flag(cli, model, call):
    with pytest.raises(CheckThatError) as error_info:
        call(model)
    assert " --" not in str(error_info.value)


@pytest.mark.parametrize("module", [tasks, corpus, run_module])
def test_doctests_of_domain_objects_pass(module):
    results = doctest.testmod(module)
    assert results.attempted > 0
    assert results.failed == 0
