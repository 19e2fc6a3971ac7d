"""Tests of `checkthat.workflows.convert`."""

from pathlib import Path

import pytest
from helpers import (
    SAMPLE_PATH,
    format_tsv_rows,
    make_lies_records,
    read_records,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)

import checkthat
from checkthat import Corpus


@pytest.mark.parametrize("task", ["spans", "genre", "frames", "paragraphs"])
def test_convert_directory_to_jsonl_round_trips(cli, task):
    write_file(
        write_semeval_corpus("bundle") / "data/bg/test-articles-subtask-3/article9.txt",
        "\ufeffa\r\n\u2028b",
    )
    assert cli("convert", "bundle", "-o", "first.jsonl", "--task", task).code == 0
    assert cli("convert", "first.jsonl", "-o", "again", "--task", task).code == 0
    assert cli("convert", "again", "-o", "second.jsonl", "--task", task).code == 0
    assert Path("first.jsonl").read_bytes() == Path("second.jsonl").read_bytes()
    for path in Path("again").glob("*/*-articles-*/*"):
        assert path.read_bytes() == Path("bundle/data", *path.parts[1:]).read_bytes()


def test_convert_paragraphs_labels_every_paragraph_overlapping_span(cli):
    span = {"technique": "Doubt", "start": 1, "end": 10}
    write_jsonl("corpus.jsonl", [{"id": 1, "text": "one\r\n \r\nthree\r\nfour", "labels": [span]}])
    cli("convert", "corpus.jsonl", "--paragraphs", "-o", "gold.txt")
    assert Path("gold.txt").read_text() == format_tsv_rows("1 1 Doubt", "1 3 Doubt", "1 4 ")
    cli(
        "convert",
        "corpus.jsonl",
        "--paragraphs",
        "--run",
        write_file("run.txt", format_tsv_rows("1 Slogans 15 17")),
        "-o",
        "out.txt",
    )
    assert Path("out.txt").read_text() == format_tsv_rows("1 1 ", "1 3 ", "1 4 Slogans")


def test_convert_id_with_path_traversal_fails_without_output(cli):
    result = cli(
        "convert", write_jsonl("corpus.jsonl", [{"id": "/../x", "text": "a"}]), "-o", "out"
    )
    assert result.code == 1
    assert not Path("out").exists()


def test_convert_keeps_extra_columns_or_reports_them_lost(cli):
    columns = {"outlet": "Herald", "date": "2024-01-02", "genre": "satire"}
    write_jsonl("c.jsonl", make_lies_records([1], part="test", **columns))
    cli("convert", "c.jsonl", "--task", "spans", "-o", "out.jsonl")
    assert read_records("out.jsonl")[0].items() >= columns.items()
    output = cli("convert", "c.jsonl", "--task", "spans", "-o", "release").out
    assert all(name in output for name in (*columns, "test gold"))


def test_convert_infers_task_from_first_labelled_article(cli):
    records = [{"id": 1, "text": "A"}, {"id": 2, "text": "B", "genre": "satire"}]
    cli("convert", write_jsonl("en.jsonl", records), "-o", "gold.txt")
    assert Path("gold.txt").read_text() == format_tsv_rows("2 satire")


def test_convert_languages_option_overrides_directory_name(cli):
    record = {key: value for key, value in read_records()[0].items() if key != "language"}
    cli("convert", write_jsonl("ml/corpus.jsonl", [record]), "--languages", "en", "-o", "out.jsonl")
    assert read_records("out.jsonl")[0]["language"] == "en"


@pytest.mark.parametrize("to", ["conll", "jsonl"])
def test_convert_with_split_writes_file_per_part(cli, to):
    split = checkthat.split(SAMPLE_PATH, "split.json", test_share=0.3)
    checkthat.convert(SAMPLE_PATH, "parts", to=to, split="split.json")
    for part in ("train", "dev", "test"):
        corpus = Corpus.read(f"parts/{part}.{to}")
        assert len(corpus) == sum(sizes[part] for sizes in split["articles"].values())
    assert checkthat.score(SAMPLE_PATH, corpus.gold(), split="split.json")["f1"] == 1


@pytest.mark.parametrize(
    "format_name", ["rows", "folder", "brat", "conll", "doccano", "label-studio", "jsonl", "csv"]
)
def test_convert_gold_with_open_cases_keeps_mark_or_fails(cli, format_name):
    records = make_lies_records([1], part="train", open_cases="Slogans at 0-4: 1 of 2 votes")
    result = cli("convert", write_jsonl("gold.jsonl", records), "--to", format_name, "-o", "out/")
    if format_name in ("rows", "folder", "brat", "conll"):
        assert "open-cases" in result.err
        assert not Path("out").exists()
    else:
        findings = checkthat.audit("out")["findings"]
        assert "open-cases" in [finding["code"] for finding in findings]
