"""Tests of `checkthat.models.fine_tuning`."""

import random
import shutil
from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, read_card_json, read_records, write_file, write_jsonl
from model_helpers import (
    FAST_SETTINGS,
    FORMAT1_CORPUS,
    FORMAT1_DIRECTORY,
    FROZEN_SETTINGS,
    MEMORIZED_RECORD,
    MEMORIZED_TEXT,
    generate_records,
    join_as_segments,
    predict_phrases,
    write_task_file,
)

import checkthat
from checkthat import CheckThatError
from checkthat.core.labels import map_shared_labels
from checkthat.core.tasks import SPANS, Task
from checkthat.training.batching import Window, sample_replay_windows

TAGGER_DIRECTORY = FORMAT1_DIRECTORY / "tagger"


def test_map_shared_labels_matches_by_name_then_alias(cli):
    aliases = ["Name_Calling-Labeling", "slogans"]
    task = Task.read(write_task_file("other", "span", ["doubt", "Rude", "New"], Rude=aliases))
    assert map_shared_labels(task, SPANS) == {
        "doubt": ["Doubt"],
        "Rude": ["Slogans", "Name_Calling-Labeling"],
    }
    assert map_shared_labels(SPANS, task) == {
        "Doubt": ["doubt"],
        "Slogans": ["Rude"],
        "Name_Calling-Labeling": ["Rude"],
    }


def test_train_from_model_copies_head_rows_of_shared_labels(cli, tiny_model):
    task = write_task_file("renamed", "span", ["New", "Rude"], Rude=["Name_Calling-Labeling"])
    data = write_jsonl("new.jsonl", generate_records(20, 0, New="7"))
    checkthat.train(data, "child", from_model=tiny_model, task=task, settings=FROZEN_SETTINGS)
    parent, child = checkthat.load(tiny_model), checkthat.load("child")
    texts = [record["text"] for record in read_records() if record["language"] == "en"]
    expected = {
        (phrase, "Rude")
        for text in texts
        for phrase, label in predict_phrases(parent, text)
        if label == "Name_Calling-Labeling"
    }
    assert expected
    assert {pair for text in texts for pair in predict_phrases(child, text)} == expected


def test_train_from_model_learns_new_label_and_records_lineage(cli):
    task = write_task_file("votes", "span", ["Vote", "Doubt"])
    data = write_jsonl("new.jsonl", generate_records(60, 0, Vote="vote"))
    settings = [f"--set={key}={value}" for key, value in FAST_SETTINGS.items()]
    result = cli("train", data, "--from", TAGGER_DIRECTORY, "--task", task, "-o", "a", *settings)
    assert "1 of the 2 labels" in result.err
    assert predict_phrases(checkthat.load("a"), "the 7 vote is") == {("vote", "Vote")}

    checkthat.train(data, "b", from_model=checkthat.load("a"), settings=FROZEN_SETTINGS)
    card = read_card_json("b")
    lineage = [(ancestor["name"], ancestor["task"]) for ancestor in card["lineage"]]
    assert lineage == [("tagger", "spans"), ("a", "votes")]
    assert card["recipe"]["encoder"] == read_card_json(TAGGER_DIRECTORY)["recipe"]["encoder"]
    assert card["tuned_on"] == read_card_json("a")["tuned_on"] != []
    assert "6 of these 6" in cli("predict", "b", FORMAT1_CORPUS, "-o", "run").err


def test_train_from_model_scores_parent_on_same_held_out_articles(cli, tiny_encoder):
    data = write_jsonl("corpus.jsonl", generate_records(100, 0, Doubt="7"))
    frozen_settings = FAST_SETTINGS | FROZEN_SETTINGS
    parent_report = checkthat.train(data, "parent", encoder=tiny_encoder, settings=frozen_settings)
    report = checkthat.train(data, "child", from_model="parent", settings=FAST_SETTINGS)
    assert report["training"]["parent_f1"] == pytest.approx(parent_report["f1"])
    low, high = report["training"]["gain_interval"]
    assert 0 < low <= report["f1"] - parent_report["f1"] <= high
    assert f"{parent_report['f1']:.4f}" in str(report)
    assert f"{parent_report['f1']:.4f}" in str(checkthat.info("child"))


def test_train_from_model_of_unrelated_task_has_no_parent_score(cli):
    task = write_task_file("votes", "span", ["Vote"])
    data = write_jsonl("new.jsonl", generate_records(20, 0, Vote="vote"))
    settings = FROZEN_SETTINGS | {"int8": False}
    report = checkthat.train(data, "m", from_model=TAGGER_DIRECTORY, task=task, settings=settings)
    assert "parent_f1" not in report["training"]


def test_train_from_model_replays_old_data_and_keeps_validation_set(cli, tiny_encoder):
    old_data = write_jsonl("old.jsonl", generate_records(200, 0, Doubt="7"))
    german_records = [record | {"language": "de"} for record in generate_records(20, 1, Doubt="7")]
    data = [old_data, write_jsonl("new.jsonl", german_records)]
    checkthat.train(old_data, "a", encoder=tiny_encoder, settings=FAST_SETTINGS | FROZEN_SETTINGS)
    token_counts = {}
    for replay in (0, 1):
        settings = {"replay": replay, "seed": 5}
        report = checkthat.train(data, f"b{replay}", from_model="a", settings=settings)
        token_counts[replay] = report["training"]["tokens"]
    assert token_counts[1] == pytest.approx(2 * token_counts[0], rel=0.1)
    assert {*read_card_json("a")["tuned_on"]} < {*read_card_json("b1")["tuned_on"]}
    assert read_card_json("b1")["training"]["held_out"] == 20 + 2


def test_sample_replay_windows_each_call_samples_other_old_windows():
    windows, rng = [Window(index, 0, 10) for index in range(100)], random.Random(0)
    first, second = (
        {window.text_index for window in sample_replay_windows(windows, range(4, 100), 1.5, rng)}
        for _ in range(2)
    )
    assert len(first) == 10
    assert first != second
    assert first & second >= {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("model", "options", "expected_pattern"),
    [
        ("lexicon", {}, "lexicon model"),
        ("tagger", {"encoder": "other"}, "encoder 'other'"),
        ("tagger", {"recipe": "lexicon"}, "recipe lexicon"),
        ("tagger", {"settings": {"armpro": "a.jsonl"}}, "armpro"),
    ],
)
def test_train_from_model_incompatible_options_raise_error(cli, model, options, expected_pattern):
    with pytest.raises(CheckThatError, match=expected_pattern):
        checkthat.train(SAMPLE_PATH, "model", from_model=FORMAT1_DIRECTORY / model, **options)


def test_train_from_corrupt_model_names_file(cli):
    write_file(shutil.copytree(TAGGER_DIRECTORY, Path("old")) / "head.safetensors", "")
    result = cli("train", SAMPLE_PATH, "--from", "old", "-o", "new")
    assert result.code == 1
    assert "head.safetensors" in result.err


def test_train_from_article_model_learns_segment_task(cli):
    probe_directory = FORMAT1_DIRECTORY / "probe"
    task = write_file("given.toml", 'base = "frames"\nunit = "segment"')
    segments = [{"start": 0, "end": len(MEMORIZED_TEXT)}]
    record = {"id": 1, "text": MEMORIZED_TEXT, "language": "en", "segments": segments}
    run = checkthat.predict(probe_directory, [record], task=task)
    assert {row.label for row in run.rows} == set(MEMORIZED_RECORD["frames"])

    data = write_jsonl("train.jsonl", join_as_segments(generate_records(200, 0, Economic="7")))
    settings = {"c": 10, "int8": False}
    report = checkthat.train(data, "m", from_model=probe_directory, task=task, settings=settings)
    assert report["f1"] > 0.8
