"""Tests of `checkthat.workflows.shared.inputs`."""

import dataclasses
import json

import pytest
from helpers import format_tsv_rows, make_lies_records, write_file, write_jsonl

from checkthat.workflows.shared.inputs import Inputs


def write_corpus_with_unlabelled_test_part():
    write_jsonl("data/train.jsonl", make_lies_records([1]))
    write_jsonl("data/dev.jsonl", make_lies_records([2]))
    write_jsonl("data/test.jsonl", make_lies_records([3], labels=None))


def test_options_are_frozen_and_replace_returns_copy():
    inputs = Inputs({"part": "dev", "languages": "en,ge", "force": True})
    with pytest.raises(dataclasses.FrozenInstanceError):
        inputs.options.part = "test"
    copy = inputs.replace(part="test")
    assert (inputs.part, copy.part) == ("dev", "test")
    assert copy.languages == ("en", "de")


def test_load_test_set_with_run_on_unlabelled_part_names_missing_gold(cli):
    write_corpus_with_unlabelled_test_part()
    result = cli("score", "data", write_file("run.txt", format_tsv_rows("3 Doubt 5 9")))
    assert result.code == 1
    assert "test part" in result.err
    assert "no spans gold" in result.err


def test_load_test_set_with_run_on_labelled_part_logs_part_option(cli):
    write_corpus_with_unlabelled_test_part()
    result = cli(
        "score", "data", write_file("run.txt", format_tsv_rows("2 Doubt 5 9")), "--format", "json"
    )
    assert result.json["f1"] == 1
    assert "'dev'; --part" in result.err


@pytest.mark.parametrize(
    "gold", [{"gold": [[5, 9, "Doubt"]]}, {"gold": {"1": ["Doubt"]}}], ids=["spans", "paragraphs"]
)
def test_load_training_articles_with_label_column_returns_paragraph_gold(gold):
    inputs = Inputs({"task": "paragraphs", "label_column": "gold"})
    (article,) = inputs.load_training_articles(
        [{"text": "Such lies"} | gold], inputs.resolve_task()
    )
    assert [(row.label, row.paragraph) for row in article.gold] == [("Doubt", 1)]


@pytest.mark.parametrize("options", [[], ["--split", "split.json"]])
def test_train_excludes_withdrawn_articles(cli, options):
    write_jsonl("corpus.jsonl", make_lies_records(range(20)))
    write_file("mine.toml", 'base = "spans"\nwithdrawn = ["0", "1", "19"]')
    ids = list(map(str, range(20)))
    write_file("split.json", json.dumps({"train": {"en": ids[:15]}, "dev": {"en": ids[15:]}}))
    arguments = ["corpus.jsonl", "--task=mine.toml", "--recipe=lexicon", "-o", "m", "--format=json"]
    training = cli("train", *arguments, *options).json["training"]
    assert training["articles"] + training["held_out"] == 17
