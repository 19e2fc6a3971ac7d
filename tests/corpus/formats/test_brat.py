"""Tests of `checkthat.corpus.formats.brat`."""

import json
import re
from pathlib import Path

import pytest
from annotation_helpers import EMOJI_TEXT, MULTILINE, read_spans
from helpers import write_file, write_jsonl

from checkthat import CheckThatError, Corpus


@pytest.fixture
def collection(cli):
    write_file("brat/a.txt", EMOJI_TEXT)
    write_file(
        "brat/a.ann",
        "T1\tDoubt 7 11;13 21\tlies and more\r\nT2\tSlogans 2 6;38 45\tSuch experts\r\n"
        "#1\tAnnotatorNotes T1\tsure?\r\nA1\tStrong T1\r\n",
    )
    write_file("brat/empty.txt", "Quiet.")
    write_file("brat/empty.ann", "")
    write_file("brat/unopened.txt", "Not opened.")
    return "brat"


def write_task(labels):
    return write_file("task.toml", f'unit = "span"\nlabels = {json.dumps(labels)}')


def test_read_brat_collection_returns_spans(collection):
    spans = [(2, 6, "Slogans"), (*MULTILINE, "Doubt"), (38, 45, "Slogans")]
    assert read_spans(collection) == {"a": spans, "empty": [], "unopened": None}


def test_read_brat_notes_and_attributes_are_counted(cli, collection):
    assert "notes (2)" in cli("convert", collection, "-o", "corpus.jsonl").err


@pytest.mark.parametrize(
    ("text", "stored_offsets", "expected_offsets"),
    [
        ("lies\r\nx\r\nlies", "7 11", (9, 13)),
        ("lies\nx\nlies", "9 13", (7, 11)),
        ("\ufefflies lies", "5 9", (6, 10)),
        ("😀 lies lies", "8 12", (7, 11)),
    ],
)
def test_read_brat_resaved_text_realigns_offsets(tmp_path, text, stored_offsets, expected_offsets):
    write_file(tmp_path / "a.txt", text)
    write_file(tmp_path / "a.ann", f"T1\tDoubt {stored_offsets}\tlies\n")
    assert read_spans(tmp_path) == {"a": [(*expected_offsets, "Doubt")]}


@pytest.mark.parametrize(
    ("filename", "line", "pattern"),
    [
        ("a.ann", "T1 Doubt 7 11 lies", "a.ann:1: .*code: columns"),
        ("a.ann", "T1\tDout 7 11\tlies", "Dout.*Doubt.*code: label"),
        ("b.ann", "", r"\.txt.*b\.ann"),
    ],
)
def test_read_brat_invalid_annotation_raises(tmp_path, filename, line, pattern):
    write_file(tmp_path / "a.txt", EMOJI_TEXT)
    write_file(tmp_path / filename, line)
    with pytest.raises(CheckThatError, match=pattern):
        Corpus.read(tmp_path)


@pytest.mark.parametrize("type_name", ["clich_", "cliché"])
def test_read_brat_non_ascii_label_is_resolved(cli, type_name):
    write_file("brat/a.txt", "Such lies")
    write_file("brat/a.ann", f"T1\t{type_name} 5 9\tlies\n")
    assert read_spans("brat", task=write_task(["cliché", "slur"])) == {"a": [(5, 9, "cliché")]}


def test_write_brat_non_latin_labels_round_trip_through_ascii_types(cli):
    labels = ["ложь", "брак"]
    spans, task = [(0, 4, labels[0]), (5, 9, labels[1])], write_task(labels)
    write_jsonl("corpus.jsonl", [{"id": "a", "text": "Such lies", "labels": spans}])
    cli("convert", "corpus.jsonl", "--task", task, "--to", "brat", "-o", "brat")
    assert "visual.conf" not in cli("audit", "brat", "--task", task).err
    for line in Path("brat/a.ann").read_text("utf-8").splitlines():
        assert re.fullmatch("[A-Za-z0-9_-]+", line.split()[1])
    assert read_spans("brat", task=task) == {"a": spans}
    assert labels[0] in Path("brat/visual.conf").read_text("utf-8")


def test_write_brat_article_task_fails(cli):
    write_jsonl("corpus.jsonl", [{"id": "a", "text": "Such lies", "frames": ["Morality"]}])
    result = cli("convert", "corpus.jsonl", "--task", "frames", "--to", "brat", "-o", "brat")
    assert result.code == 2
    assert "frames" in result.err
