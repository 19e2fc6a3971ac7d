"""Each input file is parsed once, and `train` builds each article once."""

import json
from collections import Counter
from pathlib import Path

import pytest
from helpers import (
    format_tsv_rows,
    make_lies_records,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)

from checkthat.corpus.article_parser import ArticleParser

ARTICLE_COUNT = 20


@pytest.fixture
def inputs(cli):
    write_jsonl("a.jsonl", make_lies_records(range(ARTICLE_COUNT)))
    write_jsonl("b.jsonl", make_lies_records(range(100, 100 + ARTICLE_COUNT), "More lies"))
    write_file("run.txt", format_tsv_rows("1 Doubt 5 9"))
    write_jsonl("run.jsonl", [{"id": "1", "label": "Doubt", "start": 5, "end": 9}])


@pytest.fixture
def open_counts(monkeypatch):
    """Count how often each file is opened for reading, by resolved path."""
    counts, open_path = Counter(), Path.open

    def count_open(path, mode="r", *args, **kwargs):
        if "r" in mode:
            counts[path.resolve()] += 1
        return open_path(path, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", count_open)
    return counts


@pytest.fixture
def decoded_objects(monkeypatch):
    """Collect every JSON object that is decoded, so that a second parse of one read shows too."""
    objects, raw_decode = [], json.JSONDecoder.raw_decode

    def collect(decoder, *args, **kwargs):
        value, end = raw_decode(decoder, *args, **kwargs)
        objects.extend(value if isinstance(value, list) else [value])
        return value, end

    monkeypatch.setattr(json.JSONDecoder, "raw_decode", collect)
    return objects


@pytest.mark.parametrize(
    ("command", "expected_record_count"),
    [
        ("score a.jsonl run.txt", ARTICLE_COUNT),
        ("score a.jsonl run.jsonl", ARTICLE_COUNT + 1),
        ("validate run.txt --articles a.jsonl", ARTICLE_COUNT),
        ("audit a.jsonl", ARTICLE_COUNT),
        ("train a.jsonl b.jsonl --recipe lexicon -o model", 2 * ARTICLE_COUNT),
    ],
)
def test_command_without_task_parses_each_file_once(
    cli, inputs, open_counts, decoded_objects, command, expected_record_count
):
    assert cli(*command.split()).code == 0
    paths = [Path(word).resolve() for word in command.split() if "." in word]
    assert [open_counts[path] for path in paths] == [1] * len(paths)
    records = [value for value in decoded_objects if isinstance(value, dict) and "id" in value]
    assert len(records) == expected_record_count


def test_audit_semeval_directory_reads_each_file_once(cli, open_counts):
    directory = write_semeval_corpus("semeval").resolve()
    assert cli("audit", directory).code == 0
    counts = {count for path, count in open_counts.items() if path.is_relative_to(directory)}
    assert counts == {1}


def test_train_with_two_corpora_builds_each_article_once(cli, inputs, monkeypatch):
    article_ids, parse = [], ArticleParser.parse

    def collect_id(parser, line, record):
        article_ids.append(record["id"])
        return parse(parser, line, record)

    monkeypatch.setattr(ArticleParser, "parse", collect_id)
    assert cli("train", "a.jsonl", "b.jsonl", "--recipe", "lexicon", "-o", "model").code == 0
    assert len(article_ids) == len(set(article_ids)) == 2 * ARTICLE_COUNT
