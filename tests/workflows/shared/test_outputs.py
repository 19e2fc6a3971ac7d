"""Tests of `checkthat.workflows.shared.outputs`."""

from pathlib import Path

import pytest
from helpers import SAMPLE_PATH, format_tsv_rows, write_file
from model_helpers import read_tree

import checkthat


@pytest.fixture
def predict(cli):
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon")
    return lambda *options: cli("predict", "model", SAMPLE_PATH, *options)


def test_run_writer_unsupported_suffix_is_usage_error(predict):
    assert predict("-o", "spans.xlsx").code == 2


def test_run_directory_with_older_language_is_rejected(predict):
    predict("--languages", "fr", "-o", "run")
    files_before = read_tree()
    result = predict("--languages", "en", "-o", "run")
    assert result.code == 1
    assert "fr.txt" in result.err
    assert read_tree() == files_before


def test_run_directory_force_removes_older_language(predict):
    predict("--languages", "fr", "-o", "run")
    write_file("run/notes.txt", "mine")
    assert predict("--languages", "en", "-o", "run", "--force").code == 0
    assert sorted(path.name for path in Path("run").glob("[!.]*")) == ["en.txt", "notes.txt"]


def test_run_directory_force_keeps_unrecorded_language_file(predict):
    path = write_file("run/fr.txt", format_tsv_rows("1 Doubt 0 4"))
    result = predict("--languages", "en", "-o", "run", "--force")
    assert result.code == 1
    assert "fr.txt" in result.err
    assert list(Path("run").iterdir()) == [path]


def test_run_directory_can_be_filled_one_named_file_at_a_time(predict):
    for language in ("fr", "en"):
        assert predict("--languages", language, "-o", f"run/{language}.txt").code == 0
    assert list(checkthat.Run.read("run")) == ["en", "fr"]
