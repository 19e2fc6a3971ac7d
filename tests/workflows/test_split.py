"""Tests of `checkthat.workflows.split`."""

import json
from pathlib import Path

import pytest
from helpers import (
    SAMPLE_PATH,
    read_records,
    write_jsonl,
    write_semeval_corpus,
)


def run_split(cli, *arguments):
    result = cli("split", *arguments, "-o", "split.json")
    assert result.code == 0, result.err
    return json.loads(Path("split.json").read_text())


def write_parts(path, **ids_by_part):
    """Write English articles with the given ids. Those of `unassigned` have no part."""
    records = [
        {"id": index, "language": "en", "text": f"lies {index}", "labels": [[0, 4, "Doubt"]]}
        | ({} if part == "unassigned" else {"part": part})
        for part, ids in ids_by_part.items()
        for index in ids
    ]
    return write_jsonl(path, records)


def test_split_with_hold_out_and_seed_is_reproducible(cli):
    for name, seed in (("a.json", 1), ("b.json", 1), ("c.json", 2)):
        assert (
            cli("split", SAMPLE_PATH, "--hold-out", "ge,ru", "--seed", seed, "-o", name).code == 0
        )
    first, repeated, reseeded = (json.loads(Path(f"{name}.json").read_text()) for name in "abc")
    assert first == repeated != reseeded
    assert set(first["train"]) == set(first["dev"]) == {"bg", "en", "fr"}
    assert len(first["test"]["de"]) == 10
    ids = [name for part in first.values() for names in part.values() for name in names]
    assert sorted(ids) == sorted(record["id"] for record in read_records())


def test_split_with_absent_hold_out_language_fails(cli):
    result = cli("split", SAMPLE_PATH, "--hold-out", "pt", "-o", "split.json")
    assert result.code == 1
    assert " pt" in result.err


def write_corpus():
    """Write twelve train articles per language, of which two English ones are duplicates."""
    texts = {("en", index): f"lies en{index}" for index in range(10)} | {
        ("en", 10): "junk",
        ("en", 11): "JUNK",
    }
    texts |= {("pl", index): f"łżą{chr(97 + index)} pl{index}" for index in range(12)}
    records = [
        {"id": index, "language": code, "part": "train", "text": text, "labels": [[0, 4, "Doubt"]]}
        for (code, index), text in texts.items()
    ]
    return write_jsonl(
        "corpus.jsonl", [*records, records[0] | {"id": 99, "part": "dev", "text": "lies"}]
    )


@pytest.mark.parametrize(("options", "dev"), [((), []), (("--with-dev",), [99])])
def test_split_folds_test_each_article_once_without_duplicate_leakage(cli, options, dev):
    assert cli("split", write_corpus(), "--folds", 4, "-o", "folds", *options).code == 0
    folds = [json.loads(Path(f"folds/fold-{index}.json").read_text()) for index in range(1, 5)]
    assert sorted(int(name) for fold in folds for name in fold["test"]["en"]) == [*range(12), *dev]
    for fold in folds:
        tested, trained = set(fold["test"]["en"]), {*fold["train"]["en"], *fold["dev"]["en"]}
        assert len(fold["test"]["pl"]) == 3
        assert trained.isdisjoint(tested | {"10", "11"} if tested & {"10", "11"} else tested)


def test_split_more_folds_than_articles_fails(cli):
    result = cli("split", write_corpus(), "--folds", 20, "-o", "folds")
    assert result.code == 1
    assert "20" in result.err


def test_split_halve_dev_divides_dev_part_into_dev_and_test(cli):
    split = run_split(cli, write_semeval_corpus("corpus"), "--task", "genre", "--halve-dev")
    assert [len(split[part]["de"]) for part in ("train", "dev", "test")] == [8, 1, 1]
    assert sorted(split["dev"]["en"] + split["test"]["en"]) == ["104", "108", "112"]


def test_split_declared_dev_without_test_keeps_dev_and_applies_test_share(cli):
    corpus = write_parts("corpus.jsonl", train=range(20), dev=range(20, 23))
    split = run_split(cli, corpus, "--test-share", 0.25)
    assert split["dev"]["en"] == ["20", "21", "22"]
    assert len(split["test"]["en"]) == 5
    assert len(split["train"]["en"]) == 15


def test_split_declared_dev_and_test_keeps_every_part(cli):
    split = run_split(cli, write_parts("corpus.jsonl", train=[1, 2], dev=[3], test=[4]))
    assert split == {"train": {"en": ["1", "2"]}, "dev": {"en": ["3"]}, "test": {"en": ["4"]}}


def test_split_old_corpus_with_new_articles_tests_on_new_articles_only(cli):
    old = write_parts("old.jsonl", train=range(40), dev=range(40, 45))
    new = write_parts("new.jsonl", unassigned=range(100, 110))
    split = run_split(cli, old, new, "--test-share", 0.5)
    assert len(split["test"]["en"]) == 5
    assert min(map(int, split["test"]["en"])) >= 100


def test_split_test_on_dev_tests_on_declared_dev(cli):
    corpus = write_parts("corpus.jsonl", train=range(20), dev=range(20, 23))
    split = run_split(cli, corpus, "--test-on-dev")
    assert split["test"]["en"] == ["20", "21", "22"]
    assert len(split["dev"]["en"]) == 2


def test_split_declared_train_and_dev_without_test_share_fails(cli):
    corpus = write_parts("corpus.jsonl", train=range(20), dev=range(20, 23))
    result = cli("split", corpus, "-o", "split.json")
    assert result.code == 2
    assert "--test-share" in result.err
    assert "--test-on-dev" in result.err


def test_split_declared_train_and_dev_with_hold_out_tests_on_held_out_language_only(cli):
    split = run_split(cli, write_corpus(), "--hold-out", "pl")
    assert list(split["test"]) == ["pl"]
    assert split["dev"]["en"] == ["99"]


def test_split_single_declared_part_samples_test_part(cli):
    split = run_split(cli, write_parts("corpus.jsonl", train=range(20)))
    assert len(split["test"]["en"]) == 2
