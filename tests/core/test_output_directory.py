"""Tests of `checkthat.core.output_directory`."""

import os
import signal
from pathlib import Path

import pytest
from helpers import LEXICON, SAMPLE_PATH, format_tsv_rows, write_file
from model_helpers import read_tree, write_lies_corpus

import checkthat
from checkthat import CheckThatError
from checkthat.core import output_directory
from checkthat.core.output_directory import LEDGER_FILE, OutputDirectory


def test_output_directory_forced_model_directory_preserves_user_files(cli):
    assert cli("train", SAMPLE_PATH, "-o", "m", *LEXICON).code == 0
    write_file("m/NOTES.md", "mine")
    corpus_bytes = write_lies_corpus("m/c.jsonl", range(1, 21)).read_bytes()
    assert cli("train", "m/c.jsonl", "-o", "m", *LEXICON, "--force").code == 0
    assert Path("m/NOTES.md").read_text() == "mine"
    assert Path("m/c.jsonl").read_bytes() == corpus_bytes
    assert '"lies"' in Path("m/state.json").read_text()


@pytest.mark.parametrize(
    ("command", "filename"),
    [("train", "model.json"), ("zeroshot", "zeroshot.json"), ("train", "thesis.tex")],
)
def test_output_directory_forced_foreign_directory_is_not_replaced(cli, command, filename):
    write_file(f"theirs/{filename}", '{"lr": 0.1}')
    write_file("theirs/thesis.tex", "years of work")
    files_before = read_tree()
    assert cli(command, SAMPLE_PATH, "-o", "theirs", *LEXICON, "--force").code == 1
    assert read_tree() == files_before


def test_output_directory_forced_removes_only_stale_recorded_files(cli):
    cli("convert", write_lies_corpus("five.jsonl", range(21, 26)), "-o", "out")
    write_file("out/en/notes.md", "mine")
    write_file("out/en/train-articles-subtask-3/article25.txt", "edited")
    assert (
        cli("convert", write_lies_corpus("two.jsonl", [21, 22]), "-o", "out", "--force").code == 0
    )
    filenames = sorted(path.name for path in Path("out/en/train-articles-subtask-3").iterdir())
    assert filenames == ["article21.txt", "article22.txt", "article25.txt.1.bak"]
    assert Path("out/en/notes.md").read_text() == "mine"


@pytest.mark.parametrize("command", ["predict", "submit"])
def test_output_directory_forced_unrecorded_gold_file_is_not_replaced(cli, command):
    cli("train", SAMPLE_PATH, "-o", "m", *LEXICON)
    write_file("gold/en.txt", format_tsv_rows("1 Doubt 0 4"))
    assert cli(command, "m", SAMPLE_PATH, "-o", "gold", "--force").code == 1
    assert read_tree("gold") == {"gold/en.txt": b"1\tDoubt\t0\t4\n"}


def test_output_directory_forced_identical_files_without_ledger_are_adopted(cli):
    cli("convert", write_lies_corpus("corpus.jsonl", [1, 2]), "-o", "out")
    files_before = read_tree("out")
    Path("out", LEDGER_FILE).unlink()
    assert cli("convert", "corpus.jsonl", "-o", "out", "--force").code == 0
    assert read_tree("out") == files_before


def test_output_directory_forced_replaces_only_overlapping_result(cli):
    for options in ("en", "de", "en --force", "en --paragraphs --force"):
        assert cli("convert", SAMPLE_PATH, "-o", "data", "--languages", *options.split()).code == 0
    assert checkthat.Corpus.read("data").gold().keys() == {"de", "en"}
    assert checkthat.Corpus.read("data", task="paragraphs").gold().keys() == {"en"}


def test_write_files_unwritable_ledger_deletes_nothing(tmp_path, monkeypatch):
    def fail_on_full_disk(path, content):
        raise OSError("No space left on device")

    OutputDirectory(tmp_path, "run", False, ()).write_files({"en.txt": b"old", "fr.txt": b"old"})
    files_before = read_tree(tmp_path)
    monkeypatch.setattr(output_directory, "write_state_file", fail_on_full_disk)
    with pytest.raises(CheckThatError, match="No space"):
        OutputDirectory(tmp_path, "run", True, ()).write_files({"en.txt": b"new"})
    assert read_tree(tmp_path) == files_before


def test_stage_files_interrupt_is_deferred_until_files_are_moved(cli, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    Path("out").mkdir()
    original_replace = Path.replace

    def interrupt_and_replace(path, target):
        os.kill(os.getpid(), signal.SIGINT)
        return original_replace(path, target)

    write_lies_corpus("c.jsonl", range(30))
    monkeypatch.setattr(Path, "replace", interrupt_and_replace)
    assert cli("convert", "c.jsonl", "-o", "out").code == 130
    assert len(list(Path("out").rglob("article*.txt"))) == 30
