"""Tests of `checkthat.core.atomic_write`."""

from pathlib import Path

import pytest
from helpers import LEXICON, SAMPLE_PATH, format_tsv_rows, write_file
from model_helpers import read_tree, write_lies_corpus

import checkthat
from checkthat import CheckThatError
from checkthat.core.atomic_write import (
    output_transaction,
    suspend_transaction,
    write_output_file,
)
from checkthat.core.output_directory import OutputDirectory


@pytest.mark.parametrize(
    "command_line",
    [
        "fit sc -o sc",
        "fit sc/en.txt -o link.txt",
        "explain g.jsonl r.txt -o g.jsonl",
        "predict m a.txt -o a.txt",
        "predict m a.txt -o m/state.json",
        "convert data --run r.txt -o data",
        "convert g.jsonl -o ./data/../g.jsonl",
        "validate r.txt --fix r.txt",
        "split g.jsonl -o g.jsonl",
        "ensemble sc sc -o sc",
        "bundle g.jsonl -o g.jsonl",
    ],
)
@pytest.mark.parametrize("force_option", [[], ["--force"]])
def test_check_output_files_input_path_is_rejected(cli, command_line, force_option):
    write_lies_corpus("g.jsonl", range(1, 21))
    write_file("r.txt", format_tsv_rows("1 Doubt 0 4"))
    write_file("a.txt", "Such lies")
    cli("train", "g.jsonl", "-o", "m", *LEXICON)
    cli("predict", "m", "g.jsonl", "--scores", "-o", "sc/")
    cli("convert", "g.jsonl", "-o", "data")
    Path("link.txt").symlink_to("sc/en.txt")
    files_before = read_tree()
    result = cli(*command_line.split(), *force_option)
    assert result.code == 1
    assert read_tree() == files_before
    assert "inputs" in result.err
    assert "--force" not in result.err


def test_check_output_files_parent_reference_is_resolved(cli):
    corpus_path = write_file("en.jsonl", SAMPLE_PATH.read_bytes())
    thesis_path = write_file("thesis/en.txt", "mine")
    assert cli("convert", corpus_path, "-o", "new/../en.jsonl", "--force").code == 1
    assert corpus_path.read_bytes() == SAMPLE_PATH.read_bytes()
    checkthat.train(corpus_path, "model", recipe="lexicon")
    assert cli("predict", "model", corpus_path, "-o", "new/../thesis", "--force").code == 1
    assert thesis_path.read_text() == "mine"


@pytest.mark.parametrize("is_directory", [False, True])
def test_output_transaction_concurrent_writer_wins(tmp_path, is_directory):
    path = tmp_path / "run" / "en.txt"

    @output_transaction()
    def write_output():
        if is_directory:
            OutputDirectory(path.parent, "run", False, [path.name]).write_files({path.name: b"2nd"})
        else:
            write_output_file(path, b"2nd", force=False)
        write_file(path, "1st")

    with pytest.raises(CheckThatError, match=r"en\.txt"):
        write_output()
    assert read_tree(tmp_path) == {str(path): b"1st"}


def test_output_transaction_error_discards_all_but_suspended_outputs(tmp_path):
    old_path = write_file(tmp_path / "old.txt", "old")

    @output_transaction()
    def write_and_fail():
        write_output_file(old_path, b"new", force=True)
        OutputDirectory(tmp_path / "a" / "b", "run", False, ()).write_files({"en.txt": b"new"})
        with suspend_transaction():
            write_output_file(tmp_path / "state.txt", b"state", force=False)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.txt", "state.txt"]
    assert old_path.read_text() == "old"
