"""Tests of `checkthat.workflows.shared.model_runs`, through `compare`."""

import shutil

import pytest
from helpers import JSON, SAMPLE_PATH, write_file, write_jsonl, write_semeval_corpus

import checkthat
from checkthat.models.model import Model


def write_corpus(path, words):
    """Write articles that each start with one of `words`, which is labelled."""
    records = [
        {"id": index, "language": "en", "text": f"{word} {path} {index}"}
        | {"labels": [[0, len(word), "Doubt"]]}
        for index, word in enumerate(words * 10)
    ]
    return write_jsonl(path, records)


@pytest.fixture
def models(cli):
    """Train a model that knows one of the gold's two words, and one that knows both."""
    write_corpus("gold.jsonl", ["lies", "junk"])
    checkthat.train(write_corpus("a.jsonl", ["lies"]), "half", recipe="lexicon")
    checkthat.train(write_corpus("b.jsonl", ["lies", "junk"]), "full", recipe="lexicon")


def get_f1_by_run(report):
    return {run["run"]: run["f1"] for run in report["runs"]}


def test_compare_models_zips_and_runs_are_scored_alike(cli, models):
    cli("predict", "half", "gold.jsonl", "-o", "run.txt")
    shutil.make_archive("full", "zip", "full")
    report = cli("compare", "gold.jsonl", "half", "run.txt", "full.zip", *JSON).json
    assert get_f1_by_run(report) == pytest.approx({"half": 2 / 3, "run.txt": 2 / 3, "full.zip": 1})


def test_compare_loaded_models_are_named_after_their_paths(models):
    report = checkthat.compare("gold.jsonl", [checkthat.load("half"), checkthat.load("full")])
    assert get_f1_by_run(report) == pytest.approx({"half": 2 / 3, "full": 1})


def test_compare_models_with_gold_rows_needs_articles(cli, models):
    cli("convert", "gold.jsonl", "-o", "gold.txt")
    assert "--articles" in cli("compare", "gold.txt", "half", "full").err
    report = cli("compare", "gold.txt", "half", "full", "--articles", "gold.jsonl", *JSON).json
    assert get_f1_by_run(report) == pytest.approx({"half": 2 / 3, "full": 1})


def test_compare_models_select_their_task_among_those_of_gold(cli):
    write_semeval_corpus("bundle")
    for recipe in ("majority", "random"):
        checkthat.train("bundle", recipe, recipe=recipe, task="frames")
    report = cli("compare", "bundle", "majority", "random", *JSON).json
    run = checkthat.predict("majority", "bundle", part="dev")
    assert get_f1_by_run(report)["majority"] == checkthat.score("bundle", run, task="frames")["f1"]


@pytest.mark.parametrize("arguments", [["half", "broken"], ["half", "full", "--table", "nothing"]])
def test_compare_invalid_argument_fails_before_any_prediction(cli, models, monkeypatch, arguments):
    write_file("broken/model.json", "{}")
    monkeypatch.setattr(Model, "stream_runs", lambda *_: pytest.fail("prediction has started"))
    assert cli("compare", SAMPLE_PATH, *arguments).code in (1, 2)
