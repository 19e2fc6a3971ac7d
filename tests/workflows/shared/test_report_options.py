"""Tests of `checkthat.workflows.shared.report_options`."""

from pathlib import Path

import pytest
from helpers import SAMPLE_PATH
from model_helpers import read_tree

import checkthat
from checkthat.models.architectures.lexicon import LexiconRecipe
from checkthat.models.model import Model


@pytest.fixture
def inputs(cli, monkeypatch):
    """Write a corpus, a model and a scored run, and then forbid training and prediction."""
    Path("corpus.jsonl").write_bytes(SAMPLE_PATH.read_bytes())
    checkthat.train(SAMPLE_PATH, "model", recipe="lexicon")
    checkthat.predict("model", SAMPLE_PATH, "scored", scores=True)
    for owner, method in ((LexiconRecipe, "train"), (Model, "predict")):
        monkeypatch.setattr(owner, method, lambda *_: pytest.fail("the work has started"))


@pytest.mark.parametrize(
    "command_line",
    [
        "train corpus.jsonl --recipe lexicon -o new/out",
        "train corpus.jsonl --recipe lexicon -o model --force",
        "crossval corpus.jsonl --recipe lexicon -o new/out",
        "zeroshot corpus.jsonl --recipe lexicon -o new/out",
        "demo --encoder missing -o new/out",
        "submit model corpus.jsonl -o new/out",
        "explain corpus.jsonl scored -o new/out.html",
        "show corpus.jsonl scored -o new/out.html",
        "fit scored -o new/out",
        "ensemble scored scored -o new/out",
        "convert corpus.jsonl -o new/out",
        "split corpus.jsonl -o new/out.json",
        "bundle corpus.jsonl -o new/out.zip",
    ],
)
def test_command_unknown_table_fails_before_work_and_writes_nothing(cli, inputs, command_line):
    files_before = read_tree()
    result = cli(*command_line.split(), "--table", "frames")
    assert result.code == 2
    assert "'frames'" in result.err
    assert read_tree() == files_before
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "command_line",
    ["zeroshot corpus.jsonl --recipe lexicon -o out", "convert corpus.jsonl -o out"],
)
def test_command_figure_without_chart_writes_nothing(cli, inputs, command_line):
    assert cli(*command_line.split(), "--figure", "figure.svg").code == 2
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "table", "expected_title"),
    [
        ("train", "technique", "By technique"),
        ("crossval", "model", "By model"),
        ("zeroshot --hold-out ru", "technique ru", "By technique: ru"),
    ],
)
def test_check_report_options_valid_table_is_selected(cli, command, table, expected_title):
    options = "--recipe", "lexicon", "--table", table, "--format", "json"
    assert cli(*command.split(), SAMPLE_PATH, "-o", "out", *options).json["table"] == expected_title
